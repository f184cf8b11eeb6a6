"""Tries every layer below, and says how to mend what fails."""
