// Conveniences for every page. Each page can be read without them.
