"""From the edits since then to the tests that must run."""
