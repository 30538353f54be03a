"""The rules of `check`. Each takes a survey of the books and yields findings of one code."""
