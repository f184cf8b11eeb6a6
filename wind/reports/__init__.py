"""Usage and receipts, worked out from what a stream answers."""
