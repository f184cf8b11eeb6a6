"""Migration 3: which version of the readers last read each trace."""

from wind.store.migrations.migration import Migration

_SCHEMA = [
    "ALTER TABLE traces ADD COLUMN reader_version INTEGER DEFAULT 0",
    "CREATE INDEX traces_by_reader_version ON traces (reader_version) WHERE retained",
]
_BACKFILL = ["UPDATE traces SET reader_version = 0 WHERE reader_version IS NULL"]

MIGRATION = Migration(
    schema={"sqlite": _SCHEMA, "postgres": _SCHEMA},
    backfill={"sqlite": _BACKFILL, "postgres": _BACKFILL},
)
