"""What was deleted, so that no late copy brings it back. Only hashes are kept."""

from wind.store.blobs import Key
from wind.store.database import Store, now
from wind.store.schema import expired_traces, tombstones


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


def add_expired(store: Store, key: Key) -> None:
    """Unlike forgetting, this bars no later revision: resuming a conversation is new work."""
    row = {"organization_id": key.organization, "uid": key.trace, "revision": key.revision}
    store.run(expired_traces.insert(**row).on_conflict_ignore())


def has_expired(store: Store, key: Key) -> bool:
    query = expired_traces.select().where(
        expired_traces.organization_id == key.organization,
        expired_traces.uid == key.trace,
        expired_traces.revision >= key.revision,
    )
    return store.row(query) is not None
