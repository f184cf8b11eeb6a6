"""Where traces are kept: the local store, or a server."""
