"""Continues a trace in any agent, and writes it out for other tools."""
