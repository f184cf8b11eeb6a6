"""Making, listing and removing worktrees, and connecting them to sessions."""
