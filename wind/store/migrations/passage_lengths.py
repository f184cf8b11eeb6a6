"""How long each passage is, for ranking. They are filled in as the traces are read again."""

from wind.store.migrations.migration import Migration

_SCHEMA = [
    "ALTER TABLE passages ADD COLUMN prose_length INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE passages ADD COLUMN tool_length INTEGER NOT NULL DEFAULT 0",
]

MIGRATION = Migration({"sqlite": _SCHEMA, "postgres": _SCHEMA})
