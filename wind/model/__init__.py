"""The typed records, and the files that hold them: traces, events, manifests, messages."""
