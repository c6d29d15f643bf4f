"""A failure, a hang or a dead process becomes an evidence file."""
