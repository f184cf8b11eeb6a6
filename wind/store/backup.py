"""A store as one zip, which suits both engines. `restore.py` reads it.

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

from wind import files
from wind.store import migrations, schema
from wind.store import traces as trace_store
from wind.store.database import Row, Store, now
from wind.store.schema import redactions, responses, traces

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
    (schema.expired_traces, ["organization_id", "uid", "revision"]),
    (schema.remarks, ["session_id", "uid"]),
    (schema.searching_turns, ["id"]),
    (schema.searches, ["id"]),
]


class Head(Struct):
    version: int
    schema: int
    made_at: str


class StoredTrace(Struct):
    row: Row
    redactions: list[Row]
    responses: list[Row]  # Only where there is no transcript to count them from again.


class Written(Struct):
    traces: int = 0
    damaged: list[str] = field(default_factory=list)


def write(store: Store, path: Path) -> Written:
    written = Written()
    with files.replacing(path) as out, zipfile.ZipFile(out, "w") as archive:
        # A zip takes one member at a time, so the traces' rows wait while their blobs go in.
        with tempfile.TemporaryFile(dir=path.parent) as waiting:
            _write_lines(_traces(store, archive, written), waiting)
            waiting.seek(0)
            with _table_member(archive, traces) as target:
                shutil.copyfileobj(waiting, target)
        for table, key in reversed(TABLES):
            with _table_member(archive, table) as target:
                _write_lines(_rows(store, table, key), target)
        head = Head(VERSION, len(migrations.MIGRATIONS), now())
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
        while row and row["retained"] and not _copy_blob(store, archive, row):
            newer = store.row(traces.select().where(traces.id == listed["id"]))
            if newer and (newer["sha256"], newer["retained"]) == (row["sha256"], row["retained"]):
                written.damaged.append(row["uid"])
                newer = None
            row = newer  # It was replaced or deleted just now.
        if row:
            removed = store.rows(redactions.select().where(redactions.trace_id == row["id"]))
            counts = responses.select().where(responses.trace_id == row["id"])
            written.traces += 1
            yield StoredTrace(row, removed, [] if row["retained"] else store.rows(counts))


def _copy_blob(store: Store, archive: zipfile.ZipFile, trace: Row) -> bool:
    key = trace_store.key_of(trace)
    try:
        source = store.blobs.open(key.path)
    except FileNotFoundError:
        with store.writing(trace["conversation_hash"]):  # Waits for whoever is deleting it.
            return False
    with source:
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
