"""Migration 5: the name that a person or their agent gave each conversation."""

from wind.store.migrations.migration import Migration

_SCHEMA = ["ALTER TABLE traces ADD COLUMN name {text} DEFAULT ''"]
_BACKFILL = ["UPDATE traces SET name = '' WHERE name IS NULL"]

MIGRATION = Migration(
    schema={"sqlite": _SCHEMA, "postgres": _SCHEMA},
    backfill={"sqlite": _BACKFILL, "postgres": _BACKFILL},
)
