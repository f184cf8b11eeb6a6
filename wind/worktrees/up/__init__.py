"""Makes a worktree, readies it, and runs the agent there."""
