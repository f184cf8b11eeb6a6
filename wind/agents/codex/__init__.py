"""Codex. Hooks import this, so it stays empty."""
