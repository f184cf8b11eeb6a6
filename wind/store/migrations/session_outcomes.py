"""Migration: what became of each session's work, and when."""

from wind.store.migrations.migration import Migration

_SCHEMA = [
    "ALTER TABLE sessions ADD COLUMN outcome {text} DEFAULT 'open'",
    "ALTER TABLE sessions ADD COLUMN outcome_at {text}",
]
_BACKFILL = ["UPDATE sessions SET outcome = 'open' WHERE outcome IS NULL"]

MIGRATION = Migration(
    schema={"sqlite": _SCHEMA, "postgres": _SCHEMA},
    backfill={"sqlite": _BACKFILL, "postgres": _BACKFILL},
)
