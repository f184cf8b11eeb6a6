"""Reads opencode's database. It also holds credentials, so only the sessions' tables are named."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct

from wind.agents.opencode import rows
from wind.agents.runs import Run
from wind.model.records import Json
from wind.util import files
from wind.util.errors import WindError

if TYPE_CHECKING:
    import sqlite3

BUSY_SECONDS = 5
# An allowlist: `share_url` opens the whole conversation, and `revert` quotes any part of it.
_SESSION_COLUMNS = (
    "id",
    "parent_id",
    "version",
    "time_created",
    "time_updated",
    "title",
    "directory",
    "permission",
)
_RESTORED_COLUMNS = {"message": "session_id, time_created, data", "part": "message_id, data"}


class Header(Struct):
    """A message, without its contents."""

    id: str
    created: int | None
    role: str
    answers: str  # The user message that it is an answer to, if it is one.


class Saved(Struct):
    """A message as it was, which may since have been deleted."""

    id: str
    session: str
    created: int | None
    data: bytes
    parts: list[tuple[str, bytes]]


class Database:
    def __init__(self, connection: "sqlite3.Connection") -> None:
        self._connection = connection

    def restore(self, messages: Iterable[Saved]) -> None:
        """Add saved messages to what is read, through temporary views on this connection only."""
        execute = self._connection.execute
        for table, columns in _RESTORED_COLUMNS.items():
            execute(f"CREATE TEMP TABLE saved_{table} (id TEXT PRIMARY KEY, {columns})")
            execute(
                f"CREATE TEMP VIEW {table} AS SELECT id, {columns} FROM main.{table} UNION ALL"
                f" SELECT * FROM saved_{table} WHERE id NOT IN (SELECT id FROM main.{table})"
            )
        self._insert(messages, "saved_")

    def add(self, session: Json, messages: Iterable[Saved]) -> None:
        """Add a session to a `temporary` database."""
        values = [session.get(name) for name in _SESSION_COLUMNS]
        marks = ", ".join("?" * len(values))
        self._connection.execute(f"INSERT INTO session VALUES ({marks})", values)
        self._insert(messages, "")

    def _insert(self, messages: Iterable[Saved], prefix: str) -> None:
        execute = self._connection.execute
        for one in messages:
            row = (one.id, one.session, one.created, one.data)
            execute(f"REPLACE INTO {prefix}message VALUES (?, ?, ?, ?)", row)
            for name, data in one.parts:
                execute(f"REPLACE INTO {prefix}part VALUES (?, ?, ?)", (name, one.id, data))

    def sessions(self, column: Literal["id", "parent_id"], value: str | None) -> list[Json]:
        found = self._sessions(f"SELECT * FROM session WHERE {column} IS ?", value)
        return sorted(found, key=lambda one: rows.number_at(one, "time_created") or 0)

    def sized_sessions(
        self, table: Literal["session", "session_v2"], contents: Literal["part", "session_message"]
    ) -> list[tuple[Json, int]]:
        """List a table's sessions, each with the size of its contents. The table may be absent."""
        if not self._one("SELECT 1 FROM sqlite_master WHERE name = ?", table):
            return []
        query = f"SELECT session_id, sum(length(CAST(data AS BLOB))) FROM {contents} GROUP BY 1"
        sizes = dict(self._connection.execute(query))
        found = self._sessions(f"SELECT * FROM {table}")
        return [(one, sizes.get(one["id"]) or 0) for one in found]

    def _sessions(self, query: str, *values: str | None) -> list[Json]:
        found = self._connection.execute(query, values)
        names = [name for name, *_ in found.description]
        return [allowed(dict(zip(names, row, strict=True))) for row in found]

    def family(self, conversation: str) -> list[Json]:
        """List a conversation's session, then its subagents', each after its launcher's."""
        found = self.sessions("id", conversation)
        for session in found:
            found += [x for x in self.sessions("parent_id", session["id"]) if x not in found]
        return found

    def session_of(self, message: str) -> str | None:
        found = self._one("SELECT session_id FROM message WHERE id = ?", message)
        return None if found is None else str(found)

    def sessions_written_at(self, time: int) -> list[str]:
        """List the sessions that existed at `time` and have a message of that time."""
        query = (
            "SELECT DISTINCT session.id FROM session JOIN message ON session_id = session.id"
            " WHERE message.time_created = ?1 AND session.time_created <= ?1"
        )
        return [name for (name,) in self._connection.execute(query, [time])]

    def headers(self, session: str) -> list[Header]:
        query = (
            "SELECT id, time_created, CAST(data AS BLOB) FROM message WHERE session_id = ?"
            " ORDER BY time_created, id"
        )
        found = []
        for name, stored, data in self._connection.execute(query, [session]):
            info = rows.decode(data or b"")
            created = rows.number_at(info, "time", "created") or rows.number_at(stored)
            role, answers = rows.text_at(info, "role"), rows.text_at(info, "parentID")
            found.append(Header(name, created, role, answers))
        return found

    def raw_message(self, message: str) -> bytes:
        query = "SELECT CAST(data AS BLOB) FROM message WHERE id = ?"
        return bytes(self._one(query, message) or b"")

    def raw_parts(self, message: str) -> Iterator[tuple[str, bytes]]:
        query = "SELECT id, CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id"
        return ((name, data or b"") for name, data in self._connection.execute(query, [message]))

    def message(self, message: str) -> rows.Message:
        parts = [rows.decode(data) or {} for _, data in self.raw_parts(message)]
        return rows.Message(message, rows.decode(self.raw_message(message)) or {}, parts)

    def version_2_messages(self, session: str) -> Iterator[tuple[str, str, bytes, Any]]:
        """Yield each row's id, type, data and time, in order. The time may be its session's."""
        has_column = "SELECT 1 FROM pragma_table_info('session_message') WHERE name = ?"
        dated = "m" if self._one(has_column, "time_created") else "s"
        query = (
            f"SELECT m.id, m.type, CAST(ifnull(m.data, '') AS BLOB), {dated}.time_created"
            " FROM session_message m JOIN session_v2 s ON s.id = m.session_id"
            " WHERE m.session_id = ? ORDER BY m.seq"
        )
        return self._connection.execute(query, [session])

    def _one(self, query: str, value: str) -> Any:
        row = self._connection.execute(query, [value]).fetchone()
        return row[0] if row else None


def allowed(session: Json) -> Json:
    """Keep those of a session's columns that a trace may carry."""
    return {k: session[k] for k in _SESSION_COLUMNS if isinstance(session.get(k), str | int)}


@contextmanager
def temporary() -> Iterator[Database]:
    """Make an empty database with version 1's tables, which is gone once it is closed."""
    import sqlite3

    with closing(sqlite3.connect("")) as connection:
        connection.execute(f"CREATE TABLE session ({', '.join(_SESSION_COLUMNS)})")
        for table, columns in _RESTORED_COLUMNS.items():
            connection.execute(f"CREATE TABLE {table} (id TEXT PRIMARY KEY, {columns})")
            connection.execute(f"CREATE INDEX of_{table} ON {table} ({columns.split(',')[0]})")
        yield Database(connection)


@contextmanager
def reading(path: Path) -> Iterator[Database]:
    """Open a read-only snapshot, which neither sees nor holds up opencode's later writes."""
    import sqlite3

    address = f"{path.absolute().as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(address, uri=True, timeout=BUSY_SECONDS)) as connection:
            connection.text_factory = lambda data: data.decode(errors="replace")
            connection.execute("BEGIN")
            yield Database(connection)
    except sqlite3.Error as error:
        raise WindError(
            f"opencode's database, {path}, cannot be read: {error}",
            hint="if opencode can read it, upgrade wind; then run: wind flush",
        ) from None


def beside(named: Iterable[str]) -> list[Path]:
    """List the named databases that exist, then those of other release channels beside them."""
    paths = [Path(name) for name in dict.fromkeys(named)]
    others = [other for path in paths for other in sorted(path.parent.glob("opencode-*.db"))]
    return [path for path in dict.fromkeys([*paths, *others]) if os.path.isfile(path)]


def holding(runs: Sequence[Run], name: str) -> Path | None:
    """Find the database with that session or message. Raise if it may be an unreadable one."""
    failure = None
    for path in beside(e.transcript for run in reversed(runs) for e in run.events if e.transcript):
        try:
            with reading(path) as database:
                if database.sessions("id", name) or database.session_of(name):
                    return path
        except WindError as error:
            failure = failure or error
    if failure:
        raise failure
    return None


def undone_entry(path: str, session: str, first: str) -> Json:
    """Build a journal entry of the undone messages, from `first` on.

    Which of them may be captured is decided later, with the other messages.
    """
    with reading(Path(path)) as source:
        headers = source.headers(session)
        start = next((index for index, one in enumerate(headers) if one.id == first), len(headers))
        messages = [
            {
                "id": header.id,
                "created": header.created,
                "data": rows.decode(source.raw_message(header.id)),
                "parts": [[name, rows.decode(raw)] for name, raw in source.raw_parts(header.id)],
            }
            for header in headers[start:]
        ]
    return {"session": session, "undone": messages}


def undone_messages(runs: Sequence[Run]) -> Iterator[Saved]:
    journal = runs[0].journal
    if journal is None or not journal.exists():
        return
    with journal.open("rb") as source:
        for line in map(rows.decode, files.lines(files.line_blocks(files.chunks(source)))):
            session = rows.text_at(line, "entry", "session")
            for one in rows.at(line, "entry", "undone") or ():
                parts = [(name, json.dumps(data).encode()) for name, data in one["parts"]]
                data = json.dumps(one["data"]).encode()
                yield Saved(one["id"], session, one["created"], data, parts)
