"""What a team's server and the local viewer share in serving HTTP."""
