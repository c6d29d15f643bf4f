"""Probes and traces: calls, with their arguments and results."""
