"""What every floor uses: our error, text for people, and the version."""
