"""Measuring a book against chats whose right lore is known."""
