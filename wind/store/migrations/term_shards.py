"""Migration: SQLite's full-text index in shards. The table so far is the first, of any size."""

from wind.store.migrations.migration import Migration

_SQLITE = [
    """CREATE TABLE term_shards (
        id INTEGER PRIMARY KEY,
        first_passage INTEGER UNIQUE,
        room INTEGER,
        has_removed BOOLEAN NOT NULL
    )""",
    "INSERT INTO term_shards SELECT 0, min(id), NULL, TRUE FROM passages",
]

MIGRATION = Migration({"sqlite": _SQLITE})
