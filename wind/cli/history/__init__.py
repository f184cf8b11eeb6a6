"""The commands that read, import and forget traces."""
