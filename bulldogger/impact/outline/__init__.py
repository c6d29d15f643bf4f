"""A Python file as digests and names."""
