"""Finding keys in text: one key at a time (`keys`), or all of a book's at once (`index`)."""
