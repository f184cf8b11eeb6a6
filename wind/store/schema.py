"""The tables, and the migrations that make them. Released migrations are never edited."""

from typing import Any

from peewee import Database, Table

from wind.errors import WindError

# `uid` is the id that the client minted. It is unique within an organization only, so that no
# organization can learn, by a collision, what another holds.
MIGRATIONS = [
    """
    CREATE TABLE organizations (
        id INTEGER PRIMARY KEY,
        name TEXT NOT NULL UNIQUE
    );
    CREATE TABLE users (
        id INTEGER PRIMARY KEY,
        organization_id INTEGER NOT NULL REFERENCES organizations,
        email TEXT NOT NULL UNIQUE,
        admin BOOLEAN NOT NULL
    );
    CREATE TABLE tokens (
        id INTEGER PRIMARY KEY,
        user_id INTEGER NOT NULL REFERENCES users,
        sha256 TEXT NOT NULL UNIQUE,
        created_at TEXT NOT NULL,
        revoked_at TEXT
    );
    CREATE TABLE projects (
        id INTEGER PRIMARY KEY,
        organization_id INTEGER NOT NULL REFERENCES organizations,
        name TEXT NOT NULL,
        retain BOOLEAN NOT NULL DEFAULT TRUE,
        UNIQUE (organization_id, name)
    );
    CREATE TABLE sessions (
        id INTEGER PRIMARY KEY,
        organization_id INTEGER NOT NULL REFERENCES organizations,
        uid TEXT NOT NULL,
        project_id INTEGER NOT NULL REFERENCES projects,
        owner_id INTEGER NOT NULL REFERENCES users,
        title TEXT NOT NULL,
        visibility TEXT NOT NULL CHECK (visibility IN ('private', 'organization')),
        issue INTEGER,
        created_at TEXT NOT NULL,
        UNIQUE (organization_id, uid)
    );
    CREATE TABLE remarks (
        session_id INTEGER NOT NULL REFERENCES sessions,
        uid TEXT NOT NULL,
        owner_id INTEGER NOT NULL REFERENCES users,
        time TEXT NOT NULL,
        text TEXT NOT NULL,
        PRIMARY KEY (session_id, uid)
    );
    CREATE TABLE traces (
        id INTEGER PRIMARY KEY,
        organization_id INTEGER NOT NULL REFERENCES organizations,
        uid TEXT NOT NULL,
        session_id INTEGER NOT NULL REFERENCES sessions,
        owner_id INTEGER NOT NULL REFERENCES users,
        revision INTEGER NOT NULL,
        sha256 TEXT NOT NULL,
        retained BOOLEAN NOT NULL,
        indexed TEXT NOT NULL,
        harness TEXT NOT NULL,
        conversation_hash TEXT NOT NULL,
        branch TEXT NOT NULL,
        person TEXT NOT NULL,
        connection TEXT,
        api_key_present BOOLEAN,
        ended_at TEXT NOT NULL,
        received_at TEXT NOT NULL,
        opening TEXT NOT NULL,
        document TEXT NOT NULL,
        UNIQUE (organization_id, uid)
    );
    CREATE INDEX traces_by_time ON traces (organization_id, ended_at);
    CREATE INDEX traces_by_session ON traces (session_id);
    CREATE INDEX traces_by_conversation ON traces (conversation_hash);
    CREATE TABLE tombstones (
        owner_id INTEGER NOT NULL REFERENCES users,
        conversation_hash TEXT NOT NULL,
        forgotten_at TEXT NOT NULL,
        PRIMARY KEY (owner_id, conversation_hash)
    );
    CREATE TABLE searching_turns (
        id INTEGER PRIMARY KEY,
        uid TEXT NOT NULL UNIQUE,
        session_id INTEGER NOT NULL REFERENCES sessions,
        owner_id INTEGER NOT NULL REFERENCES users,
        conversation_hash TEXT NOT NULL,
        turn_hash TEXT NOT NULL,
        time TEXT NOT NULL,
        record TEXT,
        UNIQUE (owner_id, conversation_hash, turn_hash)
    );
    CREATE TABLE searches (
        id INTEGER PRIMARY KEY,
        turn_id INTEGER NOT NULL REFERENCES searching_turns,
        call_hash TEXT,
        query TEXT,
        text TEXT,
        hits INTEGER NOT NULL,
        time TEXT NOT NULL
    );
    CREATE INDEX searches_by_turn ON searches (turn_id);
    CREATE TABLE passages (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        session_id INTEGER NOT NULL REFERENCES sessions,
        owner_id INTEGER NOT NULL REFERENCES users,
        trace_id INTEGER REFERENCES traces,
        number INTEGER,
        record_id INTEGER REFERENCES searching_turns,
        conversation_hash TEXT NOT NULL,
        turn_hash TEXT,
        time TEXT NOT NULL,
        harness TEXT NOT NULL,
        models TEXT NOT NULL,
        branch TEXT NOT NULL,
        person TEXT NOT NULL
    );
    CREATE INDEX passages_by_trace ON passages (trace_id, number);
    CREATE INDEX passages_by_record ON passages (record_id);
    CREATE INDEX passages_by_conversation ON passages (conversation_hash, turn_hash);
    CREATE TABLE passage_texts (
        id INTEGER PRIMARY KEY REFERENCES passages,
        packed BLOB NOT NULL
    );
    CREATE TABLE responses (
        trace_id INTEGER NOT NULL REFERENCES traces,
        key BIGINT NOT NULL,
        time BIGINT NOT NULL,
        model TEXT NOT NULL,
        by_subagent BOOLEAN NOT NULL,
        input BIGINT,
        output BIGINT,
        cache_write BIGINT,
        cache_read BIGINT
    );
    CREATE INDEX responses_by_trace ON responses (trace_id);
    CREATE TABLE made_commits (
        trace_id INTEGER NOT NULL REFERENCES traces,
        sha TEXT NOT NULL,
        authored_at TEXT NOT NULL,
        turn INTEGER NOT NULL,
        subject TEXT NOT NULL,
        patch_id TEXT
    );
    CREATE INDEX made_commits_by_trace ON made_commits (trace_id);
    CREATE INDEX made_commits_by_sha ON made_commits (sha);
    CREATE INDEX made_commits_by_patch ON made_commits (patch_id);
    CREATE TABLE written_lines (
        fingerprint BIGINT NOT NULL,
        trace_id INTEGER NOT NULL REFERENCES traces,
        turn INTEGER NOT NULL,
        whole BOOLEAN NOT NULL,
        PRIMARY KEY (trace_id, fingerprint)
    ) WITHOUT ROWID;
    CREATE INDEX written_lines_by_fingerprint ON written_lines (fingerprint);
    CREATE VIRTUAL TABLE passage_terms USING fts5 (
        prompt, answer, command, output,
        content = '', tokenize = 'porter unicode61 remove_diacritics 2'
    );
    INSERT INTO passage_terms (passage_terms, rank) VALUES ('automerge', 12);
    INSERT INTO organizations (id, name) VALUES (0, '');
    INSERT INTO users (id, organization_id, email, admin) VALUES (0, 0, 'local', FALSE)
    """,
]


def _table(name: str, columns: str) -> Any:  # A Table's columns are attributes that it makes up.
    return Table(name, columns.split())


organizations = _table("organizations", "id name")
users = _table("users", "id organization_id email admin")
tokens = _table("tokens", "id user_id sha256 created_at revoked_at")
projects = _table("projects", "id organization_id name retain")
sessions = _table(
    "sessions", "id organization_id uid project_id owner_id title visibility issue created_at"
)
remarks = _table("remarks", "session_id uid owner_id time text")
traces = _table(
    "traces",
    "id organization_id uid session_id owner_id revision sha256 retained indexed harness"
    " conversation_hash branch person connection api_key_present ended_at received_at"
    " opening document",
)
tombstones = _table("tombstones", "owner_id conversation_hash forgotten_at")
searching_turns = _table(
    "searching_turns", "id uid session_id owner_id conversation_hash turn_hash time record"
)
searches = _table("searches", "id turn_id call_hash query text hits time")
passages = _table(
    "passages",
    "id session_id owner_id trace_id number record_id conversation_hash turn_hash time harness"
    " models branch person",
)
responses = _table(
    "responses", "trace_id key time model by_subagent input output cache_write cache_read"
)
made_commits = _table("made_commits", "trace_id sha authored_at turn subject patch_id")
written_lines = _table("written_lines", "fingerprint trace_id turn whole")
passage_texts = _table("passage_texts", "id packed")


def version(database: Database) -> int:
    if not database.table_exists("schema_version"):
        return 0
    found = int(database.execute_sql("SELECT version FROM schema_version").fetchone()[0])
    if found > len(MIGRATIONS):
        raise WindError("the store was written by a newer wind", hint="upgrade wind")
    return found


def migrate(database: Database) -> None:
    """Call it inside a write transaction, so that a crash or a rival leaves nothing half done."""
    done = version(database)
    for migration in MIGRATIONS[done:]:
        for statement in migration.split(";"):
            database.execute_sql(statement)
    database.execute_sql("CREATE TABLE IF NOT EXISTS schema_version (version INTEGER NOT NULL)")
    database.execute_sql("DELETE FROM schema_version")
    database.execute_sql(f"INSERT INTO schema_version VALUES ({len(MIGRATIONS)})")
