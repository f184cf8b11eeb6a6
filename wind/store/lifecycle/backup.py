"""Writes a store as one zip, which either engine can load. `restore.py` reads it.

No transaction is held, so the server goes on. Rows are copied before those that they refer to, and
those are never deleted, so whatever arrives meanwhile cannot leave a reference dangling.
"""

import hashlib
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import msgspec
from msgspec import Struct, field
from peewee import Tuple

from wind.store import contents, migrations, revocations, schema
from wind.store.access import LOCAL_PERSON
from wind.store.database import Row, Store, now
from wind.store.engines.blobs import Key
from wind.store.revocations import Entry
from wind.store.schema import redactions, responses, traces
from wind.util import files
from wind.util.errors import WindError

VERSION = 1
HEAD = "backup.json"
ROWS_AT_ONCE = 500

# Each with its key, in the order of loading. The index is not here, since it is derived.
TABLES = [
    (schema.organizations, ["id"]),
    (schema.users, ["id"]),
    (schema.tokens, ["id"]),
    (schema.projects, ["id"]),
    (schema.sessions, ["id"]),
    (schema.tombstones, ["owner_id", "conversation_hash"]),
    (schema.deleted_traces, ["organization_id", "uid", "revision"]),
    (schema.notes, ["session_id", "uid"]),
    (schema.searching_turns, ["id"]),
    (schema.searches, ["id"]),
]
# Copied before all else, so that the backup holds the effect of every entry that it holds.
LOG_TABLE = schema.revocations


class LogPosition(Struct):
    place: str  # A path or an S3 URL.
    name: str
    entry: str  # A log that has this entry reaches back to the backup.


class Head(Struct):
    version: int
    schema: int
    made_at: str
    log: LogPosition | None = None


class StoredTrace(Struct):
    row: Row
    redactions: list[Row]
    responses: list[Row]  # Only where there is no transcript to count them from again.
    segments: list[tuple[int, bytes]] = []


class Written(Struct):
    traces: int = 0
    damaged: list[str] = field(default_factory=list)


def write(store: Store, path: Path) -> Written:
    """Write a backup to `path` if it is whole, or else leave it at `incomplete(path)`."""
    if is_empty(store):
        raise WindError(
            f"{store.engine.name} is empty, so nothing was written",
            hint="run this as the server's user, with its WIND_ settings",
        )
    if not path.parent.is_dir():
        raise WindError(f"there is no folder {path.parent}", hint="make it first")
    if path.exists() and path.stat().st_size and not _is_backup(path):
        raise WindError(f"{path} exists, and is no backup", hint="choose another name")
    draft = incomplete(path)
    with files.locked(draft, 0) as ours:
        if not ours:
            raise WindError(f"another backup is writing {draft}", hint="wait for it")
        draft.chmod(0o600)
        written = _write_archive(store, draft)
        files.sync(draft)
        if not written.damaged:
            draft.replace(path)
        files.sync(path.parent)
    return written


def incomplete(path: Path) -> Path:
    return path.with_name(f"{path.name}.incomplete")


def is_empty(store: Store) -> bool:
    members = schema.users.select().where(schema.users.id != LOCAL_PERSON.id)
    priced = schema.organizations.select().where(schema.organizations.rates.is_null(False))
    return not any(map(store.row, (members, schema.sessions.select(), priced)))


def _is_backup(path: Path) -> bool:
    return zipfile.is_zipfile(path) and zipfile.Path(path, HEAD).exists()


def _write_archive(store: Store, path: Path) -> Written:
    written, began = Written(), now()
    with revocations.writing(store, "backup"):
        entry = revocations.record(store, Entry("backup", ""))
    position = LogPosition(store.log.name, revocations.log_name(store), entry)
    with zipfile.ZipFile(path, "w") as archive:
        with _table_member(archive, LOG_TABLE) as target:
            _write_lines(_rows(store, LOG_TABLE, ["name"]), target)
        # A zip takes one member at a time, so the traces' rows wait while their blobs go in.
        with tempfile.TemporaryFile(dir=path.parent) as waiting:
            _write_lines(_traces(store, archive, written), waiting)
            waiting.seek(0)
            with _table_member(archive, traces) as target:
                shutil.copyfileobj(waiting, target)
        for table, key in reversed(TABLES):
            with _table_member(archive, table) as target:
                _write_lines(_rows(store, table, key), target)
        head = Head(VERSION, len(migrations.MIGRATIONS), began, position)
        archive.writestr(HEAD, msgspec.json.encode(head))
    return written


def member(table: Any) -> str:
    return f"tables/{table.__name__}.jsonl"


def _table_member(archive: zipfile.ZipFile, table: Any) -> IO[bytes]:
    info = zipfile.ZipInfo(member(table))
    info.compress_type = zipfile.ZIP_DEFLATED
    return archive.open(info, "w", force_zip64=True)


def _traces(store: Store, archive: zipfile.ZipFile, written: Written) -> Iterator[StoredTrace]:
    for listed in _rows(store, traces, ["id"]):
        row: Row | None = listed
        while row and (added := _copy_contents(store, archive, row)) is None:
            newer = store.row(traces.select().where(traces.id == listed["id"]))
            if newer and all(newer[x] == row[x] for x in ("sha256", "revision", "retained")):
                written.damaged.append(row["uid"])
                newer = None
            row = newer  # The trace was just replaced or deleted.
        if row:
            removed = store.rows(redactions.select().where(redactions.trace_id == row["id"]))
            counts = responses.select().where(responses.trace_id == row["id"])
            written.traces += 1
            counted = [] if row["retained"] else store.rows(counts)
            yield StoredTrace(row, removed, counted, added or [])


def _copy_contents(
    store: Store, archive: zipfile.ZipFile, trace: Row
) -> list[tuple[int, bytes]] | None:
    """Copy a trace's blobs, and return its segments; None if any is missing or damaged."""
    try:
        added = [(one["revision"], one["packed"]) for one in contents.segment_rows(store, trace)]
        return added if all(_copy_blob(store, archive, x) for x in contents.keys(trace)) else None
    except FileNotFoundError:
        return None


def _copy_blob(store: Store, archive: zipfile.ZipFile, key: Key) -> bool:
    if f"blobs/{key.path}" in archive.NameToInfo:  # Its trace changed while it was copied.
        return True
    with store.blobs.open(key.path) as source:
        if not is_whole(source, key.sha256):
            return False
        with archive.open(f"blobs/{key.path}", "w", force_zip64=True) as target:
            shutil.copyfileobj(source, target, files.BLOCK_BYTES)
    return True


def is_whole(source: IO[bytes], sha256: str) -> bool:
    digest = hashlib.sha256()
    for chunk in files.chunks(source):
        digest.update(chunk)
    source.seek(0)
    return digest.hexdigest() == sha256


def _rows(store: Store, table: Any, key: list[str]) -> Iterator[Row]:
    columns = [getattr(table, name) for name in key]
    query = first = table.select().order_by(*columns).limit(ROWS_AT_ONCE)
    while rows := store.rows(query):
        yield from rows
        query = first.where(Tuple(*columns) > Tuple(*(rows[-1][name] for name in key)))


def _write_lines(values: Iterable[object], target: IO[bytes]) -> None:
    for value in values:
        target.write(msgspec.json.encode(value) + b"\n")
