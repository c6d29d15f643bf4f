"""Interpreter events, and what the bytecode says of them."""
