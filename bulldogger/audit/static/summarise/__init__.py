"""One file's syntax tree to its summary. `statements.summarise` is the way in."""
