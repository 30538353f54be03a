"""Books and settings in, a `Catalog` out: all that can be worked out before any chat."""
