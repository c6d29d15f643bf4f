"""Rerun one failed test, and look inside it."""
