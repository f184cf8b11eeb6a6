"""Searches that an agent makes, and the turn records that they lead to."""
