"""What was deleted, so that no late copy brings it back. Only hashes are kept."""

from wind.store.blobs import Key
from wind.store.database import Store, now
from wind.store.schema import deleted_traces, tombstones

LAST_REVISION = 2**31 - 1


def add(store: Store, owner_id: int, conversation_hash: str) -> None:
    row = {"owner_id": owner_id, "conversation_hash": conversation_hash, "forgotten_at": now()}
    store.run(tombstones.insert(**row).on_conflict_ignore())


def among(store: Store, owner_id: int, hashes: list[str]) -> set[str]:
    buried = tombstones.select(tombstones.conversation_hash).where(
        tombstones.owner_id == owner_id, tombstones.conversation_hash.in_(hashes)
    )
    return {row["conversation_hash"] for row in store.rows(buried)}


def covers(store: Store, owner_id: int, conversation_hash: str) -> bool:
    return bool(among(store, owner_id, [conversation_hash]))


def add_deleted(store: Store, key: Key, *, for_good: bool) -> None:
    """Bars one trace: up to this revision, or with `for_good` at any."""
    revision = LAST_REVISION if for_good else key.revision
    row = {"organization_id": key.organization, "uid": key.trace, "revision": revision}
    store.run(deleted_traces.insert(**row).on_conflict_ignore())


def was_deleted(store: Store, key: Key) -> bool:
    query = deleted_traces.select().where(
        deleted_traces.organization_id == key.organization,
        deleted_traces.uid == key.trace,
        deleted_traces.revision >= key.revision,
    )
    return store.row(query) is not None
