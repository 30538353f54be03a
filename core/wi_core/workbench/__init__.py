"""The tools that show what a book or a scan does, each beside its view."""
