"""Migration: running totals of usage, and each response's service tier and speed."""

from wind.store.migrations.migration import Migration

_TABLES = [
    "ALTER TABLE responses ADD COLUMN service_tier {text}",
    "ALTER TABLE responses ADD COLUMN speed {text}",
    "DROP INDEX responses_by_trace",
    "CREATE INDEX responses_by_trace ON responses (trace_id, time)",
    "CREATE INDEX responses_by_key ON responses (key)",
    "CREATE TABLE contested_responses (key {reference} PRIMARY KEY)",
    """CREATE TABLE usage_changes (
        id {key},
        session_id BIGINT,
        trace_id BIGINT,
        key BIGINT,
        time BIGINT
    )""",
    """CREATE TABLE usage_totals (
        organization_id BIGINT NOT NULL,
        reader_id BIGINT NOT NULL,
        detail INTEGER NOT NULL,
        span INTEGER NOT NULL,
        time BIGINT NOT NULL,
        digest {bytes} NOT NULL,
        trace_id BIGINT,
        session_id BIGINT,
        owner_id BIGINT,
        person {text},
        project_id BIGINT,
        outcome {text},
        harness {text} NOT NULL,
        connection {text},
        api_key_present BOOLEAN,
        model {text} NOT NULL,
        service_tier {text},
        speed {text},
        by_subagent BOOLEAN NOT NULL,
        responses BIGINT NOT NULL,
        input BIGINT,
        output BIGINT,
        cache_write BIGINT,
        cache_read BIGINT,
        PRIMARY KEY (organization_id, reader_id, detail, span, time, digest)
    ) {clustered}""",
    """CREATE INDEX usage_totals_by_trace ON usage_totals (trace_id, time)
        WHERE trace_id IS NOT NULL""",
    "INSERT INTO usage_changes (trace_id) SELECT id FROM traces",
]


def _changed(columns: str) -> str:
    old, new = (", ".join(f"{row}.{x}" for x in columns.split()) for row in ("OLD", "NEW"))
    return f"WHEN (({old}) <differs> ({new}))"


_OLD, _NEW = "(NULL, OLD.trace_id, OLD.key, OLD.time)", "(NULL, NEW.trace_id, NEW.key, NEW.time)"
# By name: when the trigger fires, and the rows that it adds to `usage_changes`.
_TRIGGERS = {
    "response_added": ("INSERT ON responses", "", _NEW),
    "response_changed": ("UPDATE ON responses", "", f"{_OLD}, {_NEW}"),
    "response_removed": ("DELETE ON responses", "", _OLD),
    "trace_changed": (
        "UPDATE ON traces",
        _changed("session_id owner_id person harness connection api_key_present"),
        "(NULL, NEW.id, NULL, NULL)",
    ),
    "session_changed": (
        "UPDATE ON sessions",
        _changed("project_id owner_id visibility outcome"),
        "(NEW.id, NULL, NULL, NULL)",
    ),
}
_RECORD = "INSERT INTO usage_changes (session_id, trace_id, key, time) VALUES"

_SQLITE = [
    f"""CREATE TRIGGER {name} AFTER {event} {when.replace("<differs>", "IS NOT")}
        BEGIN {_RECORD} {rows}; END"""
    for name, (event, when, rows) in _TRIGGERS.items()
]
_POSTGRES = [
    f"""CREATE FUNCTION {name}() RETURNS TRIGGER LANGUAGE plpgsql
        AS $$ BEGIN {_RECORD} {rows}; RETURN NULL; END $$;
    CREATE TRIGGER {name} AFTER {event} FOR EACH ROW
        {when.replace("<differs>", "IS DISTINCT FROM")} EXECUTE FUNCTION {name}()"""
    for name, (event, when, rows) in _TRIGGERS.items()
]

MIGRATION = Migration({"sqlite": [*_TABLES, *_SQLITE], "postgres": [*_TABLES, *_POSTGRES]})
