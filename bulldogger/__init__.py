"""Evidence for failed tests."""
