"""A migration: the redaction markers in each passage, which lead from a secret to its turn."""

from wind.store.migrations.migration import Migration

_SCHEMA = ["ALTER TABLE passages ADD COLUMN markers {text}"]

MIGRATION = Migration({"sqlite": _SCHEMA, "postgres": _SCHEMA})
