"""Making worktrees, and connecting them to sessions."""
