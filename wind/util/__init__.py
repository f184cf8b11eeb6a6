"""Plumbing that knows nothing of traces: errors, paths, atomic files, logging."""
