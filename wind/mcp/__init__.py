"""`wind mcp`: search for agents, over stdio."""
