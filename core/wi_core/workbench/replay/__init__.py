"""A whole chat, turn by turn."""
