"""Everything from a hook event to a delivered trace."""
