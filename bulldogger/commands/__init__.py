"""What each command does: plain functions from a workspace to a typed answer."""
