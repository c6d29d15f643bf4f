"""The project's Python files, read but never imported: finding, parsing, naming, caching."""
