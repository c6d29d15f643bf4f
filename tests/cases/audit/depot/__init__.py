"""A warehouse service: less usual idioms. Input for static analysis only."""
