"""From commits to conversations, and what they took."""
