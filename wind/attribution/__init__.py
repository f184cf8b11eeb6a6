"""Weighs commits against conversations, to tell which one made which."""
