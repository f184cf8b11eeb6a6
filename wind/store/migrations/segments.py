"""Migration: running traces, the segments that they have gained, and sections of long ones."""

from wind.store.migrations.migration import Migration

_SCHEMA = [
    "ALTER TABLE traces ADD COLUMN blob_revision BIGINT",
    "ALTER TABLE traces ADD COLUMN head {text}",
    "ALTER TABLE traces ADD COLUMN running {text}",
    "ALTER TABLE traces ADD COLUMN settled {text}",
    """CREATE TABLE segments (
        trace_id BIGINT NOT NULL REFERENCES traces,
        revision BIGINT NOT NULL,
        packed {bytes} NOT NULL,
        PRIMARY KEY (trace_id, revision)
    )""",
    """CREATE TABLE sections (
        trace_id BIGINT NOT NULL REFERENCES traces,
        start BIGINT NOT NULL,
        earlier_turns BIGINT NOT NULL,
        packed {bytes} NOT NULL,
        PRIMARY KEY (trace_id, start)
    )""",
]

MIGRATION = Migration({"sqlite": _SCHEMA, "postgres": _SCHEMA})
