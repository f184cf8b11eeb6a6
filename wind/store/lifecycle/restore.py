"""Loads what `backup.py` wrote. The rows go in as one transaction, so a failure leaves none."""

import errno
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Raw, Struct, field

from wind.model.bundle import is_safe_name
from wind.store import configured, contents, loose_blobs, migrations, revocations, schema, turns
from wind.store.access import LOCAL_PERSON
from wind.store.database import Row, Store
from wind.store.engines.blobs import Key
from wind.store.engines.log_storage import LogStorage
from wind.store.lifecycle import backup, deleting, replay, retention
from wind.store.lifecycle.backup import Head, StoredTrace
from wind.store.revocations import Entry, Fetched
from wind.store.schema import organizations, redactions, responses, traces, users
from wind.util.errors import Unavailable, WindError, explain

# SQLite gives these as numbers, which PostgreSQL would refuse.
_BOOLEANS = {"admin", "retained", "api_key_present", "has_text", "by_subagent"}

# A trace that loses its text is counted from its blob, and a withdrawal goes back to one.
_NEED_BLOBS = ("expiry", "withdrawal")

T = TypeVar("T")


class Loaded(Struct):
    traces: int = 0
    left_out: int = 0


class Plan(Struct):
    """What a backup holds, and what the revocation log says happened after it."""

    head: Head
    traces: int
    tokens: int
    members: int
    shared_sessions: int
    logs: list[str] = field(default_factory=list)  # Where its log was found.
    unreachable: list[str] = field(default_factory=list)  # Why a place could not be looked in.
    later: Fetched = field(default_factory=Fetched)
    is_covered: bool = False  # The log reaches back to the backup, and all of it could be read.


def plan(store: Store, path: Path, log: str | None = None) -> Plan:
    """Plan a restore, seeking the log at `log`, in this store, and where the backup says."""
    _require_empty(store)
    with _opened(path) as (archive, head):
        made = Plan(
            head,
            traces=sum(1 for _ in _read(archive, traces, Raw)),
            tokens=_count(archive, schema.tokens, "revoked_at", None),
            members=_count(archive, users, "removed_at", None) - 1,  # Less the local person.
            shared_sessions=_count(archive, schema.sessions, "visibility", "organization"),
        )
        known = set(_logged_in(archive, head))
    for storage in _log_places(store, head, log):
        # A backup from before the log began does not say which log is its own.
        try:
            paths = revocations.paths_in(storage, head.log.name if head.log else "")
        except (Unavailable, OSError) as error:  # The old bucket or disk may be what was lost.
            made.unreachable.append(str(explain(error)))
            continue
        fetched = revocations.fetch(storage, paths, known=known | made.later.entries.keys())
        made.later.entries |= fetched.entries
        made.later.unreadable += fetched.unreadable
        made.logs += [storage.name] if paths else []
        made.is_covered |= head.log is not None and head.log.entry in paths
    made.is_covered &= not made.later.unreadable
    return made


def load(store: Store, path: Path, *, with_local: bool, planned: Plan | None = None) -> Loaded:
    """Load a backup and replay its log. Only `with_local` loads the local stream's part."""
    later = (planned or plan(store, path)).later.entries
    with _opened(path) as (archive, head), revocations.writing(store, "accounts"):
        _require_empty(store)
        _load_tables(store, archive, with_local)
        left_out = _load_traces(store, archive, with_local)
        migrations.backfill(store.engine.database, store.engine.dialect, since=head.schema)
        if head.log:
            store.run(schema.revocation_log.update(name=head.log.name))
        for name, entry in _logged_in(archive, head).items():
            revocations.add(store, name, entry)
        replay.apply(store, {x: one for x, one in later.items() if one.kind not in _NEED_BLOBS})
        _load_blobs(store, archive)  # Only now, so that nothing forgotten is ever written.
        replay.apply(store, later)
        loaded = Loaded(store.count(traces.select(traces.id)), left_out)
    loose_blobs.settle_all(store)
    retention.enforce(store)
    deleting.erase(store)
    return loaded


@contextmanager
def _opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, Head]]:
    try:
        with zipfile.ZipFile(path) as archive:
            if any(one.compress_type > zipfile.ZIP_DEFLATED for one in archive.infolist()):
                raise ValueError  # Other methods fail in ways of their own.
            head = msgspec.json.decode(archive.read(backup.HEAD), type=Head)
            if head.version > backup.VERSION or head.schema > len(migrations.MIGRATIONS):
                raise WindError(f"{path} comes from a newer wind", hint="upgrade wind")
            if head.log and not head.log.name.isalnum():
                raise ValueError
            yield archive, head
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        KeyError,
        RuntimeError,
        ValueError,
        OSError,
    ) as error:
        if isinstance(error, OSError) and error.errno != errno.EINVAL:  # That is a damaged offset.
            raise
        raise WindError(
            f"{path} is not a whole backup, and nothing was restored",
            hint="give a file that `wind admin backup` wrote",
        ) from None


def _require_empty(store: Store) -> None:
    if not backup.is_empty(store):
        raise WindError(
            f"{store.engine.name} is not empty",
            hint="move $WIND_HOME/store aside, or restore into a new database and S3 prefix",
        )


def _log_places(store: Store, head: Head, given: str | None) -> list[LogStorage]:
    places = [given] if given else []
    if head.log and not given and configured.can_reach(head.log.place):
        places.append(head.log.place)
    return [store.log, *(configured.open_log(x) for x in places if x != store.log.name)]


def _logged_in(archive: zipfile.ZipFile, head: Head) -> dict[str, Entry]:
    rows = _read(archive, backup.LOG_TABLE, Row) if head.log else ()
    return {row["name"]: msgspec.json.decode(row["entry"], type=Entry) for row in rows}


def _count(archive: zipfile.ZipFile, table: Any, column: str, value: str | None) -> int:
    return sum(row[column] == value for row in _read(archive, table, Row))


def _load_tables(store: Store, archive: zipfile.ZipFile, with_local: bool) -> None:
    turn_rows: set[int] = set()
    for table, key in backup.TABLES:
        for row in _read(archive, table, Row):
            built_in = table in (organizations, users) and row["id"] == LOCAL_PERSON.id
            # A turn can be forgotten after its searches were copied.
            orphan = table is schema.searches and row["turn_id"] not in turn_rows
            if built_in and table is organizations and with_local:
                store.run(table.update(rates=row.get("rates")).where(table.id == row["id"]))
            if built_in or orphan or (_is_local(row) and not with_local):
                continue
            store.run(table.insert(**_typed(table, row)))
            if table is schema.searching_turns:
                turn_rows.add(row["id"])
                if row["record"]:
                    turns.index_record(store, row)
        if key == ["id"]:
            store.engine.count_on_from_highest(table)


def _load_traces(store: Store, archive: zipfile.ZipFile, with_local: bool) -> int:
    """Load the traces' rows, and return how many were left out."""
    left_out = 0
    for stored in _read(archive, traces, StoredTrace):
        if _is_local(stored.row) and not with_local:
            left_out += 1
            continue
        if stored.row["retained"]:
            stored.row["indexed"] = ""
        store.run(traces.insert(**_typed(traces, stored.row)))
        store.insert_all(schema.segments, [(stored.row["id"], *one) for one in stored.segments])
        for table, rows in ((redactions, stored.redactions), (responses, stored.responses)):
            store.insert_all(table, [tuple(_typed(table, row).values()) for row in rows])
    store.engine.count_on_from_highest(traces)
    return left_out


def _load_blobs(store: Store, archive: zipfile.ZipFile) -> None:
    named = ("organization_id", "uid", "revision", "sha256", "retained", "blob_revision", "settled")
    columns = [getattr(traces, name) for name in named]
    put: list[Key] = []
    try:
        for trace in store.rows(traces.select(*columns).where(traces.retained)):
            put += (_load_blob(store, archive, key) for key in contents.keys(trace))
    except BaseException:
        for key in put:
            store.blobs.clear(key.folder)
        raise


def _load_blob(store: Store, archive: zipfile.ZipFile, key: Key) -> Key:
    if not is_safe_name(key.path):
        raise ValueError
    with archive.open(f"blobs/{key.path}") as source:
        if not backup.is_whole(source, key.sha256):
            raise ValueError
        store.blobs.put(key.path, source)
    return key


def _is_local(row: Row) -> bool:
    return LOCAL_PERSON.id in (row.get("owner_id"), row.get("organization_id"))


def _typed(table: Any, row: Row) -> Row:
    """Give a row every column. Those that an older backup lacks are null."""
    values = {name: row.get(name) for name in table._columns}
    return values | {x: bool(row[x]) for x in _BOOLEANS if values.get(x) is not None}


def _read(archive: zipfile.ZipFile, table: Any, kind: type[T]) -> Iterator[T]:
    with archive.open(backup.member(table)) as lines:
        for line in lines:
            yield msgspec.json.decode(line, type=kind)
