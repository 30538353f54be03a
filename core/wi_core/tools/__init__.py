"""An author's tools: `replay` a chat, `graph` the triggers, `check` the books."""
