"""Notes and documents, which nobody wrote rules for."""
