"""An author's tools: `explain` an outcome, `replay` a chat, `graph` the triggers, `check` books."""
