"""Takes an upload into the store, or refuses it."""
