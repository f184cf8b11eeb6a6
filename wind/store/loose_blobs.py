"""Keeps the blobs equal to what the rows name, whatever fails in between.

A blob is written before its row, and deleted after it. Meanwhile its trace is marked as loose, so
that whoever comes next clears what a crash left.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from wind.store import contents, locks
from wind.store import traces as trace_store
from wind.store.database import Store
from wind.store.engines.blobs import Key
from wind.store.schema import loose_blobs, traces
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


def add(store: Store, key: Key, conversation_hash: str) -> None:
    row = {"organization_id": key.organization, "uid": key.trace}
    store.run(loose_blobs.insert(conversation_hash=conversation_hash, **row).on_conflict_ignore())


def settle_all(store: Store) -> None:
    for row in store.rows(loose_blobs.select(loose_blobs.conversation_hash).distinct()):
        with store.engine.holding("blobs", row["conversation_hash"], wait=False) as ours:
            if ours:
                _settle(store, row["conversation_hash"])


def _settle(store: Store, conversation_hash: str) -> None:
    which = loose_blobs.conversation_hash == conversation_hash
    if marked := store.rows(loose_blobs.select().where(which)):
        for loose in marked:
            key = Key(loose["organization_id"], loose["uid"], 0, "")
            row = store.row(traces.select().where(trace_store.named_by(key), traces.retained))
            store.blobs.clear(key.folder, keep=[x.path for x in contents.keys(row)] if row else ())
        with store.writing(conversation_hash):
            store.run(loose_blobs.delete().where(which))
