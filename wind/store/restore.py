"""Loads what `backup.py` wrote. The rows go in as one transaction, so a failure leaves none."""

import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from wind.bundle import is_safe_name
from wind.errors import WindError
from wind.store import backup, migrations, retention, schema, turns
from wind.store import traces as trace_store
from wind.store.access import LOCAL_PERSON
from wind.store.backup import Head, StoredTrace
from wind.store.blobs import Key
from wind.store.database import Row, Store
from wind.store.schema import organizations, redactions, responses, traces, users

# SQLite gives these as numbers, which PostgreSQL would refuse.
_BOOLEANS = {"admin", "retained", "api_key_present", "has_text", "by_subagent"}

T = TypeVar("T")


class Loaded(Struct):
    traces: int = 0
    left_out: int = 0


def load(store: Store, path: Path, *, with_local: bool) -> Loaded:
    """Without `with_local`, what went through the local stream is left out."""
    try:
        with zipfile.ZipFile(path) as archive:
            head = msgspec.json.decode(archive.read(backup.HEAD), type=Head)
            if head.version > backup.VERSION or head.schema > len(migrations.MIGRATIONS):
                raise WindError(f"{path} comes from a newer wind", hint="upgrade wind")
            loaded = _load(store, archive, with_local)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, ValueError):
        raise WindError(
            f"{path} is not a whole backup, and nothing was restored",
            hint="give a file that `wind admin backup` wrote",
        ) from None
    retention.enforce(store)
    return loaded


def _load(store: Store, archive: zipfile.ZipFile, with_local: bool) -> Loaded:
    put: list[Key] = []
    with store.writing("accounts"):
        if not backup.is_empty(store):
            raise WindError(
                f"{store.engine.name} is not empty",
                hint="restore into a new WIND_HOME, or into a new database and bucket",
            )
        try:
            _load_tables(store, archive, with_local)
            return _load_traces(store, archive, with_local, put)
        except BaseException:
            for key in put:
                store.blobs.clear(key.folder)
            raise


def _load_tables(store: Store, archive: zipfile.ZipFile, with_local: bool) -> None:
    turn_rows: set[int] = set()
    for table, key in backup.TABLES:
        for row in _read(archive, table, Row):
            built_in = table in (organizations, users) and row["id"] == LOCAL_PERSON.id
            # A turn can be forgotten after its searches were copied.
            orphan = table is schema.searches and row["turn_id"] not in turn_rows
            if built_in or orphan or (_is_local(row) and not with_local):
                continue
            store.run(table.insert(**_typed(table, row)))
            if table is schema.searching_turns:
                turn_rows.add(row["id"])
                if row["record"]:
                    turns.index_record(store, row)
        if key == ["id"]:
            store.engine.count_on_from_highest(table)


def _load_traces(
    store: Store, archive: zipfile.ZipFile, with_local: bool, put: list[Key]
) -> Loaded:
    loaded = Loaded()
    for stored in _read(archive, traces, StoredTrace):
        if _is_local(stored.row) and not with_local:
            loaded.left_out += 1
            continue
        if stored.row["retained"]:
            put.append(_load_blob(store, archive, stored.row))
            stored.row["indexed"] = ""
        store.run(traces.insert(**_typed(traces, stored.row)))
        for table, rows in ((redactions, stored.redactions), (responses, stored.responses)):
            store.insert_all(table, [tuple(_typed(table, row).values()) for row in rows])
        loaded.traces += 1
    store.engine.count_on_from_highest(traces)
    return loaded


def _load_blob(store: Store, archive: zipfile.ZipFile, trace: Row) -> Key:
    key = trace_store.key_of(trace)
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
    return {
        name: bool(row[name]) if name in _BOOLEANS and row[name] is not None else row[name]
        for name in table._columns
    }


def _read(archive: zipfile.ZipFile, table: Any, kind: type[T]) -> Iterator[T]:
    with archive.open(backup.member(table)) as lines:
        for line in lines:
            yield msgspec.json.decode(line, type=kind)
