"""`wind import`: finds the conversations on this machine, and takes in those that are wanted."""
