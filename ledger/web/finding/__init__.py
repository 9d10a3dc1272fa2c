"""Finding the items of a run: what is known of each, the query, and the catalog in memory that answers it."""
