"""The steps from a hook to its worker. All but `worker` run while the agent waits."""
