"""A migration: the name of each removed secret, and who has marked it as rotated."""

from wind.store.migrations.migration import Migration

_SCHEMA = [
    "ALTER TABLE redactions ADD COLUMN name {text}",
    "ALTER TABLE redactions ADD COLUMN rotated_at {text}",
    "ALTER TABLE redactions ADD COLUMN rotated_by {text}",
]

MIGRATION = Migration({"sqlite": _SCHEMA, "postgres": _SCHEMA})
