"""How to live in someone else's process, the *host*, without being noticed or disturbed."""
