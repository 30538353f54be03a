"""The language of `when`: a few of Python's expressions, parsed by `ast` and never compiled."""
