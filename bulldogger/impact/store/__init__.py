"""What past runs saw, on disk."""
