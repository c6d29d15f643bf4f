"""Render values without running their code, and hide the secrets in them."""
