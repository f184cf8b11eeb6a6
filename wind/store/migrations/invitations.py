"""A migration: invitations, which take the place of a first token that an admin saw."""

from wind.store.migrations.migration import Migration

_SCHEMA = [
    """CREATE TABLE invitations (
        sha256 {text} PRIMARY KEY,
        user_id BIGINT NOT NULL REFERENCES users,
        expires_at {text} NOT NULL
    )""",
]

MIGRATION = Migration({"sqlite": _SCHEMA, "postgres": _SCHEMA})
