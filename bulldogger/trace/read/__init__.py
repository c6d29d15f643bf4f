"""Read a trace, and turn it into other forms."""
