"""HTML for notebooks and `--html`. It is imported only when something is shown."""
