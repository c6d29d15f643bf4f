"""Run a command, or chosen tests, and say what came of it."""
