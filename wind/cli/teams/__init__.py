"""The commands that run and use a team's server."""
