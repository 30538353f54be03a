"""Why an entry fired, or what stopped it."""
