"""Migration 1: the tables, and each engine's full-text index."""

from wind.store.migrations.migration import Migration

# `uid` is the id that the client minted. It is unique within an organization only, so that no
# organization can learn, by a collision, what another holds.
_TABLES = [
    """CREATE TABLE organizations (
        id {key},
        name {text} NOT NULL UNIQUE
    )""",
    """CREATE TABLE users (
        id {key},
        organization_id BIGINT NOT NULL REFERENCES organizations,
        email {text} NOT NULL UNIQUE,
        admin BOOLEAN NOT NULL,
        removed_at {text}
    )""",
    """CREATE TABLE tokens (
        id {key},
        user_id BIGINT NOT NULL REFERENCES users,
        sha256 {text} NOT NULL UNIQUE,
        label {text} NOT NULL,
        created_at {text} NOT NULL,
        used_on {text},
        revoked_at {text}
    )""",
    """CREATE TABLE logins (
        sha256 {text} PRIMARY KEY,
        token_id BIGINT REFERENCES tokens,
        once BOOLEAN NOT NULL,
        expires_at {text} NOT NULL
    )""",
    """CREATE TABLE projects (
        id {key},
        organization_id BIGINT NOT NULL REFERENCES organizations,
        name {text} NOT NULL,
        retain_days INTEGER
    )""",
    "CREATE UNIQUE INDEX projects_by_name ON projects (organization_id, {shortened}(name))",
    """CREATE TABLE sessions (
        id {key},
        organization_id BIGINT NOT NULL REFERENCES organizations,
        uid {text} NOT NULL,
        project_id BIGINT NOT NULL REFERENCES projects,
        owner_id BIGINT NOT NULL REFERENCES users,
        title {text} NOT NULL,
        visibility {text} NOT NULL CHECK (visibility IN ('private', 'organization')),
        issue INTEGER,
        created_at {text} NOT NULL,
        UNIQUE (organization_id, uid)
    )""",
    "CREATE INDEX sessions_by_project ON sessions (project_id)",
    """CREATE TABLE remarks (
        session_id BIGINT NOT NULL REFERENCES sessions,
        uid {text} NOT NULL,
        owner_id BIGINT NOT NULL REFERENCES users,
        time {text} NOT NULL,
        text {text} NOT NULL,
        PRIMARY KEY (session_id, uid)
    )""",
    """CREATE TABLE traces (
        id {key},
        organization_id BIGINT NOT NULL REFERENCES organizations,
        uid {text} NOT NULL,
        session_id BIGINT NOT NULL REFERENCES sessions,
        owner_id BIGINT NOT NULL REFERENCES users,
        revision INTEGER NOT NULL,
        sha256 {text} NOT NULL,
        retained BOOLEAN NOT NULL,
        indexed {text} NOT NULL,
        harness {text} NOT NULL,
        conversation_hash {text} NOT NULL,
        branch {text} NOT NULL,
        person {text} NOT NULL,
        models {text} NOT NULL,
        turns INTEGER,
        connection {text},
        api_key_present BOOLEAN,
        ended_at {text} NOT NULL,
        received_at {text} NOT NULL,
        opening {text} NOT NULL,
        document {text} NOT NULL,
        UNIQUE (organization_id, uid)
    )""",
    "CREATE INDEX traces_by_time ON traces (organization_id, ended_at)",
    "CREATE INDEX traces_by_session ON traces (session_id)",
    "CREATE INDEX traces_by_conversation ON traces (conversation_hash)",
    "CREATE INDEX traces_to_index ON traces (id) WHERE indexed <> 'done'",
    """CREATE TABLE redactions (
        trace_id BIGINT NOT NULL REFERENCES traces,
        kind {text} NOT NULL,
        count INTEGER NOT NULL
    )""",
    "CREATE INDEX redactions_by_trace ON redactions (trace_id)",
    """CREATE TABLE deleted_traces (
        organization_id BIGINT NOT NULL REFERENCES organizations,
        uid {text} NOT NULL,
        revision INTEGER NOT NULL,
        PRIMARY KEY (organization_id, uid, revision)
    )""",
    """CREATE TABLE loose_blobs (
        organization_id BIGINT NOT NULL,
        uid {text} NOT NULL,
        conversation_hash {text} NOT NULL,
        PRIMARY KEY (organization_id, uid)
    )""",
    """CREATE TABLE tombstones (
        owner_id BIGINT NOT NULL REFERENCES users,
        conversation_hash {text} NOT NULL,
        forgotten_at {text} NOT NULL,
        PRIMARY KEY (owner_id, conversation_hash)
    )""",
    """CREATE TABLE searching_turns (
        id {key},
        uid {text} NOT NULL UNIQUE,
        session_id BIGINT NOT NULL REFERENCES sessions,
        owner_id BIGINT NOT NULL REFERENCES users,
        conversation_hash {text} NOT NULL,
        turn_hash {text} NOT NULL,
        time {text} NOT NULL,
        has_text BOOLEAN NOT NULL,
        record {text},
        UNIQUE (owner_id, conversation_hash, turn_hash)
    )""",
    "CREATE INDEX searching_turns_by_session ON searching_turns (session_id)",
    """CREATE TABLE searches (
        id {key},
        turn_id BIGINT NOT NULL REFERENCES searching_turns,
        call_hash {text},
        query {text},
        text {text},
        hits INTEGER NOT NULL,
        time {text} NOT NULL
    )""",
    "CREATE INDEX searches_by_turn ON searches (turn_id)",
    """CREATE TABLE passages (
        id {key},
        session_id BIGINT NOT NULL REFERENCES sessions,
        owner_id BIGINT NOT NULL REFERENCES users,
        trace_id BIGINT REFERENCES traces,
        number INTEGER,
        record_id BIGINT REFERENCES searching_turns,
        conversation_hash {text} NOT NULL,
        turn_hash {text},
        time {text} NOT NULL,
        harness {text} NOT NULL,
        models {text} NOT NULL,
        branch {text} NOT NULL,
        person {text} NOT NULL
    )""",
    "CREATE INDEX passages_by_trace ON passages (trace_id, number)",
    "CREATE INDEX passages_by_record ON passages (record_id)",
    "CREATE INDEX passages_by_conversation ON passages (conversation_hash, turn_hash)",
    """CREATE TABLE passage_texts (
        id {reference} PRIMARY KEY REFERENCES passages,
        packed {bytes} NOT NULL
    )""",
    """CREATE TABLE responses (
        trace_id BIGINT NOT NULL REFERENCES traces,
        key BIGINT NOT NULL,
        time BIGINT NOT NULL,
        model {text} NOT NULL,
        by_subagent BOOLEAN NOT NULL,
        input BIGINT,
        output BIGINT,
        cache_write BIGINT,
        cache_read BIGINT
    )""",
    "CREATE INDEX responses_by_trace ON responses (trace_id)",
    """CREATE TABLE made_commits (
        trace_id BIGINT NOT NULL REFERENCES traces,
        sha {text} NOT NULL,
        authored_at {text} NOT NULL,
        turn INTEGER NOT NULL,
        subject {text} NOT NULL,
        patch_id {text}
    )""",
    "CREATE INDEX made_commits_by_trace ON made_commits (trace_id)",
    "CREATE INDEX made_commits_by_sha ON made_commits (sha)",
    "CREATE INDEX made_commits_by_patch ON made_commits (patch_id)",
    """CREATE TABLE written_lines (
        fingerprint BIGINT NOT NULL,
        trace_id BIGINT NOT NULL REFERENCES traces,
        turn INTEGER NOT NULL,
        whole BOOLEAN NOT NULL,
        PRIMARY KEY (trace_id, fingerprint)
    ) {clustered}""",
    "CREATE INDEX written_lines_by_fingerprint ON written_lines (fingerprint)",
    "CREATE TABLE blob_place (mark {text} NOT NULL, marked BOOLEAN NOT NULL)",
    "INSERT INTO organizations (id, name) VALUES (0, '')",
    "INSERT INTO users (id, organization_id, email, admin) VALUES (0, 0, 'local', FALSE)",
]

_FTS5 = [
    """CREATE VIRTUAL TABLE passage_terms USING fts5 (
        prompt, answer, command, output,
        content = '', tokenize = 'porter unicode61 remove_diacritics 2'
    )""",
    "INSERT INTO passage_terms (passage_terms, rank) VALUES ('automerge', 12)",
]

# The planner overlooks what unpacking a row's terms costs, and would read them all rather than use
# an index. `is_dear_to_read` is there only for the cost that it declares.
_TSVECTOR = [
    """CREATE TABLE passage_terms (
        id BIGINT PRIMARY KEY REFERENCES passages,
        prose_terms TSVECTOR NOT NULL,
        all_terms TSVECTOR NOT NULL,
        prose {text} NOT NULL,
        tools {text} NOT NULL
    )""",
    """CREATE INDEX passage_terms_in_prose ON passage_terms USING gin (prose_terms)
        WITH (gin_pending_list_limit = 512)""",
    """CREATE INDEX passage_terms_anywhere ON passage_terms USING gin (all_terms)
        WITH (gin_pending_list_limit = 1024)""",
    """CREATE FUNCTION is_dear_to_read(id BIGINT) RETURNS BOOLEAN LANGUAGE SQL STABLE COST 2000
        RETURN (SELECT TRUE)""",
    """CREATE FUNCTION holds(whole TEXT, part TEXT) RETURNS BOOLEAN LANGUAGE SQL STABLE
        RETURN strpos(lower(whole COLLATE "default"), lower(part COLLATE "default")) > 0""",
]

MIGRATION = Migration({"sqlite": [*_TABLES, *_FTS5], "postgres": [*_TABLES, *_TSVECTOR]})
