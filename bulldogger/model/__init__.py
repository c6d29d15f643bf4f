"""The types that all features share: a test's id, a runner, and the documents that we write."""
