"""Count the calls of chosen functions."""
