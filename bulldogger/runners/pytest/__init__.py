"""The parts of the pytest adapter."""
