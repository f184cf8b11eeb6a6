"""A migration: a session's own commits, as its owner last reported them."""

from wind.store.migrations.migration import Migration

_SCHEMA = ["ALTER TABLE sessions ADD COLUMN commits {text}"]

MIGRATION = Migration({"sqlite": _SCHEMA, "postgres": _SCHEMA})
