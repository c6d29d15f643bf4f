"""One module for each test runner, named for the package whose import loads it."""
