"""The secret values that a conversation may hold, gathered while it runs."""
