"""The commands that open, list, connect and remove worktrees."""
