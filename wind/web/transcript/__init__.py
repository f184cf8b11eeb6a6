"""A conversation, cut into pages and laid out for reading."""
