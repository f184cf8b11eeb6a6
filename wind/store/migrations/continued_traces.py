"""A migration: the trace that each trace continues, so that a hand-off is found from its source."""

from wind.store.migrations.migration import Migration

_SCHEMA = [
    "ALTER TABLE traces ADD COLUMN continues {text}",
    "CREATE INDEX traces_by_source ON traces (continues) WHERE continues IS NOT NULL",
]

MIGRATION = Migration({"sqlite": _SCHEMA, "postgres": _SCHEMA})
