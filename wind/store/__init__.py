"""Tables, blobs and access rules."""
