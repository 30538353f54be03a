"""What a model is sent, and what was cut."""
