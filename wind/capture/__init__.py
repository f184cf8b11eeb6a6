"""From a hook's note to a delivered trace."""
