"""From activated entries to a prompt: `placement` joins their text, `weave` sets it in messages."""
