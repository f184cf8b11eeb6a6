"""Tables, blobs and access rules."""

from wind.util import imports

with imports.deferred("calendar", "hashlib", "socket", "traceback"):
    import peewee  # noqa: F401
