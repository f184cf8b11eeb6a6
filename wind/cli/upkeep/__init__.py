"""The commands that set wind up and check on it."""
