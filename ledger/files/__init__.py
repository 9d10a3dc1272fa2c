"""Reading the files that users bring, and writing new ones. Errors name the file, the row and the cause."""
