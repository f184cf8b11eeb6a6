"""From a hook's event to a delivered trace."""
