"""A message relay: control flow, callbacks and decorators. Input for static analysis only."""
