"""Removes a worktree, losing nothing that is not kept elsewhere."""
