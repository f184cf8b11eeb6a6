"""Migration: each organization's rates."""

from wind.store.migrations.migration import Migration

_SCHEMA = ["ALTER TABLE organizations ADD COLUMN rates {text}"]

MIGRATION = Migration({"sqlite": _SCHEMA, "postgres": _SCHEMA})
