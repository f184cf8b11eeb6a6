"""What a running agent is doing and saying, for the board and for notifications."""
