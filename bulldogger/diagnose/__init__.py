"""Join what the features know: failures by their cause."""
