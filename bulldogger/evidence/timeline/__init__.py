"""What happened in a test before it failed: requests, queries, logs and swallowed errors."""
