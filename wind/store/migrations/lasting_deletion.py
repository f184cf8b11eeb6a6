"""Migration 2: the revocation log, quotes, start times, and an address in two organizations."""

from wind.store.migrations.migration import Migration

# SQLite cannot drop a constraint, so the table is made again under the rows that refer to it.
_SQLITE = [
    "PRAGMA defer_foreign_keys = ON",
    "CREATE TABLE earlier_users AS SELECT * FROM users",
    "DROP TABLE users",
    """CREATE TABLE users (
        id {key},
        organization_id BIGINT NOT NULL REFERENCES organizations,
        email {text} NOT NULL,
        admin BOOLEAN NOT NULL,
        removed_at {text}
    )""",
    "INSERT INTO users SELECT * FROM earlier_users",
    "DROP TABLE earlier_users",
    "CREATE TABLE revocation_log AS SELECT lower(hex(randomblob(16))) AS name",
]

_POSTGRES = [
    "ALTER TABLE users DROP CONSTRAINT users_email_key",
    "CREATE TABLE revocation_log AS SELECT md5(gen_random_uuid()::text) AS name",
]

_BOTH = [
    "CREATE UNIQUE INDEX users_by_email ON users (email, organization_id)",
    "ALTER TABLE traces ADD COLUMN started_at {text}",
    "ALTER TABLE deleted_traces ADD COLUMN ended_at {text}",
    "ALTER TABLE deleted_traces ADD COLUMN last_session_id BIGINT",
    """CREATE TABLE revocations (
        name {text} PRIMARY KEY,
        kind {text} NOT NULL,
        subject {text} NOT NULL,
        entry {text} NOT NULL,
        published BOOLEAN NOT NULL
    )""",
    "CREATE INDEX revocations_by_subject ON revocations (subject)",
    "CREATE INDEX revocations_to_publish ON revocations (name) WHERE NOT published",
    """CREATE TABLE mentions (
        trace_id BIGINT NOT NULL REFERENCES traces,
        reference {text} NOT NULL,
        PRIMARY KEY (trace_id, reference)
    ) {clustered}""",
    "CREATE INDEX mentions_by_reference ON mentions (reference)",
    "CREATE TABLE unscanned_traces (trace_id BIGINT PRIMARY KEY REFERENCES traces)",
    "INSERT INTO unscanned_traces SELECT id FROM traces WHERE retained",
]

# These rows name no conversation. `tombstones.py` looks for it among the sessions of that time.
_BOUND_FORGOTTEN = """UPDATE deleted_traces SET last_session_id = (SELECT max(id) FROM sessions)
    WHERE revision = 2147483647"""

_SQLITE_STARTS = """UPDATE traces SET started_at =
    strftime('%Y-%m-%dT%H:%M:%fZ', json_extract(document, '$.metadata.started_at'))"""

# By pattern, since PostgreSQL's JSON types refuse a document that holds a NUL.
_POSTGRES_STARTS = """UPDATE traces SET started_at =
    substring(document FROM '"started_at":"([0-9-]+T[0-9:.]+Z)"')"""

MIGRATION = Migration(
    schema={"sqlite": [*_SQLITE, *_BOTH], "postgres": [*_POSTGRES, *_BOTH]},
    backfill={
        "sqlite": [_BOUND_FORGOTTEN, _SQLITE_STARTS],
        "postgres": [_BOUND_FORGOTTEN, _POSTGRES_STARTS],
    },
)
