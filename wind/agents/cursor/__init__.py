"""Cursor, from its documented hooks. Hooks import this, so it stays empty."""
