"""Claude Code. Hooks import this, so it stays empty."""
