"""The values that everything else is made of: entries, messages and notes."""
