"""JavaScript's regular expressions (ECMAScript 2024, flags `gimsuy`) on the `regex` module.

`parser` builds a `tree`; `translate` writes it in Python's syntax, and `analyse` finds its size
and the literals that any match contains.
"""
