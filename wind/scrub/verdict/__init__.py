"""Decides whether a value is a secret, given its name and the syntax around it."""
