"""The revocation log: what was forgotten, revoked, removed or made private, as ids and hashes.

An entry is written in the transaction of its change, and then published apart from the database.
So whichever copy of the database comes back, `lifecycle/replay.py` can tell what it lacks.
"""

import io
import os
import re
import time
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Any, Literal

import msgspec
from msgspec import Struct, field
from peewee import fn

from wind.model.messages import hashed
from wind.model.records import rfc3339
from wind.store.database import Store
from wind.store.engines.log_storage import LogStorage
from wind.store.prepared import prepared
from wind.store.schema import organizations, revocation_log, revocations, users
from wind.util.errors import Unavailable

Kind = Literal[
    "backup", "forgetting", "token", "role", "visibility", "retention", "expiry", "withdrawal"
]

_ENTRY_FILE = re.compile(r"[0-9]{17}-[0-9a-f]{8}\.json")


class Entry(Struct, frozen=True):
    """One log entry. docs/server.md says what each kind's `subject` and `value` are."""

    kind: Kind
    subject: str
    value: str | int | None = None
    sessions: tuple[str, ...] | None = None  # Where an admin forgot it; None means everywhere.
    version: Literal[1] = 1


class Fetched(Struct):
    entries: dict[str, Entry] = field(default_factory=dict)  # By name, which sorts as time does.
    unreadable: list[str] = field(default_factory=list)


def subject(organization: str, name: str) -> str:
    """Hash a member, session or project by its name, since a restored store reuses row numbers."""
    return hashed(f"{organization}\0{name}")


def member_subject(store: Store, user_id: int) -> str:
    query = users.select(organizations.name, users.email).join(
        organizations, on=organizations.id == users.organization_id
    )
    [row] = store.rows(query.where(users.id == user_id))
    return subject(row["name"], row["email"])


@contextmanager
def writing(store: Store, scope: str) -> Iterator[None]:
    """Open a transaction in which to `record`, and publish its entries after it."""
    with store.writing(scope):
        yield
    with suppress(Unavailable, OSError):  # The change holds, and the server's upkeep tries again.
        publish(store)


def record(store: Store, entry: Entry) -> str:
    """Add an entry and return its name, which sorts last even if the clock went back."""
    last = store.rows(revocations.select(fn.MAX(revocations.name).alias("name")))[0]["name"]
    moment = max(time.time_ns() // 1000, int((last or "0").partition("-")[0]) + 1)
    name = f"{moment:017}-{os.urandom(4).hex()}"
    add(store, name, entry)
    return name


def time_of(name: str) -> str:
    return rfc3339(datetime.fromtimestamp(int(name.partition("-")[0]) / 10**6, UTC))


def add(store: Store, name: str, entry: Entry) -> bool:
    """Store an entry under its name, and say whether it is new."""
    row = {"kind": entry.kind, "subject": entry.subject, "published": False}
    new = revocations.insert(name=name, entry=msgspec.json.encode(entry).decode(), **row)
    return bool(store.run(new.on_conflict_ignore()))


def about(store: Store, kind: Kind, subject: str) -> list[Entry]:
    """List the entries of one subject, oldest first."""
    return [msgspec.json.decode(x, type=Entry) for [x] in store.tuples(_about(kind, subject))]


@prepared
def _about(kind: str, subject: str) -> Any:
    its = (revocations.subject == subject) & (revocations.kind == kind)
    return revocations.select(revocations.entry).where(its).order_by(revocations.name)


def publish(store: Store) -> None:
    for row in store.rows(revocations.select().where(~revocations.published)):
        store.log.put(f"{log_name(store)}/{row['name']}.json", io.BytesIO(row["entry"].encode()))
        set_published(store, row["name"], published=True)


def set_published(store: Store, name: str, *, published: bool) -> None:
    with store.writing("publishing"):
        store.run(revocations.update(published=published).where(revocations.name == name))


def log_name(store: Store) -> str:
    """Return the folder of this store's log. A restored store keeps it, and a new one does not."""
    return str(store.rows(revocation_log.select())[0]["name"])


def paths_in(storage: LogStorage, folder: str) -> dict[str, str]:
    """Map each entry's name to its path."""
    found = map(PurePosixPath, storage.paths(folder))
    return {path.stem: str(path) for path in found if _ENTRY_FILE.fullmatch(path.name)}


def fetch(storage: LogStorage, paths: dict[str, str], *, known: Container[str]) -> Fetched:
    fetched = Fetched()
    for name in (name for name in paths if name not in known):
        try:
            with storage.open(paths[name]) as source:
                fetched.entries[name] = msgspec.json.decode(source.read(), type=Entry)
        except (ValueError, OSError):
            fetched.unreadable.append(f"{storage.name}/{paths[name]}")
    return fetched
