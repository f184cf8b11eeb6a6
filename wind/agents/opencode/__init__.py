"""opencode. Hooks import this, so it stays empty."""
