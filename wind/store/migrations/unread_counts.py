"""Migration 4: counts of the rows and files that a reader did not understand."""

from wind.store.migrations.migration import Migration

_SCHEMA = [
    """CREATE TABLE unread_counts (
        trace_id BIGINT NOT NULL REFERENCES traces,
        kind {text},
        count INTEGER NOT NULL
    )""",
    "CREATE INDEX unread_counts_by_trace ON unread_counts (trace_id)",
]

MIGRATION = Migration({"sqlite": _SCHEMA, "postgres": _SCHEMA})
