"""Migration 6: which lines a conversation wrote to which file."""

from wind.store.migrations.migration import Migration

_SCHEMA = [
    """CREATE TABLE written_files (
        trace_id BIGINT NOT NULL REFERENCES traces,
        path {text} NOT NULL,
        lines {bytes} NOT NULL,
        others {bytes} NOT NULL
    )""",
    "CREATE INDEX written_files_by_trace ON written_files (trace_id)",
]

MIGRATION = Migration({"sqlite": _SCHEMA, "postgres": _SCHEMA})
