"""Follow one call line by line, in the child that reruns a test."""
