"""Removes secrets from text and JSON lines."""
