"""Which entries trigger which."""
