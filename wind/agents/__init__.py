"""All that wind knows of each agent. Hooks import this, so it stays empty."""
