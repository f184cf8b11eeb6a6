"""Keeps the blobs equal to what the rows name, whatever fails in between.

A blob is written before its row, and deleted after it. Meanwhile its trace is marked as loose, so
that whoever comes next clears what a crash left.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from wind.store import contents, locks
from wind.store import traces as trace_store
from wind.store.database import Store
from wind.store.engines.blobs import Key
from wind.store.prepared import prepared
from wind.store.schema import loose_blobs
from wind.util.errors import Unavailable


@contextmanager
def changing(store: Store, conversation_hash: str) -> Iterator[None]:
    """Lock a conversation's blobs, and settle them afterwards. Enter before a transaction."""
    with locks.waiting_for(store, "blobs", conversation_hash):
        try:
            yield
        except Exception:
            with suppress(Unavailable, OSError):
                _settle(store, conversation_hash)
            raise
        _settle(store, conversation_hash)


def add(store: Store, key: Key, conversation_hash: str) -> bool:
    """Mark a trace as loose. Return False if it already was."""
    return bool(store.run(_marking(key.organization, key.trace, conversation_hash)))


def remove(store: Store, key: Key) -> None:
    """Take back the mark of a trace that is known to have no stray blob."""
    store.run(_unmarking(key.organization, key.trace))


def settle_all(store: Store) -> None:
    for row in store.rows(_conversations()):
        with store.engine.holding("blobs", row["conversation_hash"], wait=False) as ours:
            if ours:
                _settle(store, row["conversation_hash"])


def _settle(store: Store, conversation_hash: str) -> None:
    if marked := store.rows(_marked(conversation_hash)):
        for loose in marked:
            key = Key(loose["organization_id"], loose["uid"], 0, "")
            row = trace_store.row_of(store, key)
            kept = contents.keys(row) if row and row["retained"] else ()
            store.blobs.clear(key.folder, keep=[one.path for one in kept])
        with store.writing(conversation_hash):
            store.delete(loose_blobs, "conversation_hash", conversation_hash)


@prepared
def _marked(conversation_hash: str) -> Any:
    return loose_blobs.select().where(loose_blobs.conversation_hash == conversation_hash)


@prepared
def _conversations() -> Any:
    return loose_blobs.select(loose_blobs.conversation_hash).distinct()


@prepared
def _marking(organization: int, trace: str, conversation_hash: str) -> Any:
    row = {"organization_id": organization, "uid": trace, "conversation_hash": conversation_hash}
    return loose_blobs.insert(**row).on_conflict_ignore()


@prepared
def _unmarking(organization: int, trace: str) -> Any:
    its = (loose_blobs.organization_id == organization) & (loose_blobs.uid == trace)
    return loose_blobs.delete().where(its)
