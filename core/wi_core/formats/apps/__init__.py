"""Other programs' files. One module knows each format."""
