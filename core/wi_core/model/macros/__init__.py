"""`{{macros}}` in keys, content and the Author's Note: `syntax` parses them, `expand` runs them."""
