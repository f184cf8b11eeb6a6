"""Forgotten conversations. A tombstone holds only a hash of the agent's id."""

from wind.store.database import Store, now
from wind.store.schema import tombstones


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
