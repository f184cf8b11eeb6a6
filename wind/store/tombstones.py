"""Records of what was deleted, so that no late copy brings it back. Only hashes are kept."""

from typing import Any

from wind.model.messages import hashed
from wind.model.records import trace_id
from wind.store.access import Caller
from wind.store.database import Store, now
from wind.store.engines.blobs import Key
from wind.store.prepared import prepared
from wind.store.schema import deleted_traces, sessions, tombstones, users

LAST_REVISION = 2**31 - 1


def add(store: Store, owner_id: int, conversation_hash: str) -> None:
    row = {"owner_id": owner_id, "conversation_hash": conversation_hash, "forgotten_at": now()}
    store.run(tombstones.insert(**row).on_conflict_ignore())


def among(store: Store, owner_id: int, hashes: list[str]) -> set[str]:
    barred = tombstones.select(tombstones.conversation_hash).where(
        tombstones.owner_id == owner_id, tombstones.conversation_hash.in_(hashes)
    )
    return {row["conversation_hash"] for row in store.rows(barred)}


def of(store: Store, owner_id: int) -> set[str]:
    barred = tombstones.select(tombstones.conversation_hash).where(tombstones.owner_id == owner_id)
    return {row["conversation_hash"] for row in store.rows(barred)}


def covers(store: Store, owner_id: int, conversation_hash: str) -> bool:
    return bool(store.row(_tombstone(owner_id, conversation_hash)))


def is_known_to(store: Store, caller: Caller, conversation_hash: str) -> bool:
    """Tell whether a conversation of the caller's was forgotten or, for an admin, any member's."""
    members = users.select(users.id).where(users.organization_id == caller.organization_id)
    whose = tombstones.owner_id.in_(members if caller.admin else [caller.id])
    named = tombstones.conversation_hash == conversation_hash
    return bool(store.row(tombstones.select().where(whose, named)))


def add_deleted(store: Store, key: Key, ended_at: str | None, *, for_good: bool) -> None:
    """Bar one trace: as it was when it ended, or with `for_good` whatever is added to it."""
    revision = LAST_REVISION if for_good else key.revision
    row = {"organization_id": key.organization, "uid": key.trace, "revision": revision}
    store.run(deleted_traces.insert(ended_at=ended_at, **row).on_conflict_ignore())
    same = _named_by(key.organization, key.trace) & (deleted_traces.revision == revision)
    store.run(deleted_traces.update(ended_at=ended_at).where(same))


def was_deleted(store: Store, key: Key, ended_at: str | None) -> bool:
    """Tell whether this is a late copy of a deleted trace, and not new work.

    The end time counts too, since new work on another machine starts at revision 1 again.
    """
    return any(
        row["revision"] == LAST_REVISION
        or not (ended_at and row["ended_at"] and ended_at > row["ended_at"])
        for row in store.rows(_deleted_since(key.organization, key.trace, key.revision))
    )


def was_forgotten(store: Store, caller: Caller, trace: str) -> bool:
    return bool(store.row(_deleted_since(caller.organization_id, trace, LAST_REVISION)))


def was_forgotten_by_trace_id(
    store: Store, caller: Caller, harness: str, conversation: str
) -> bool:
    """Tell whether an admin forgot this conversation in a store of version 1.

    That kept only the trace's id, which is a hash of its session and its conversation. So each
    session of that time is tried. An owner's forgetting also left a tombstone, and is ruled out.
    """
    if not (rows := store.rows(_forgotten_by_id(caller.organization_id))):
        return False
    members = users.select(users.id).where(users.organization_id == caller.organization_id)
    by_owner = tombstones.select().where(
        tombstones.owner_id.in_(members), tombstones.conversation_hash == hashed(conversation)
    )
    if store.row(by_owner):
        return False
    earlier = sessions.select(sessions.uid).where(
        sessions.organization_id == caller.organization_id,
        sessions.id <= rows[0]["last_session_id"],
    )
    possible = {trace_id(row["uid"], harness, conversation) for row in store.rows(earlier)}
    return any(row["uid"] in possible for row in rows)


@prepared
def _tombstone(owner_id: int, conversation_hash: str) -> Any:
    named = tombstones.conversation_hash == conversation_hash
    return tombstones.select().where(tombstones.owner_id == owner_id, named)


@prepared
def _deleted_since(organization: int, trace: str, revision: int) -> Any:
    since = deleted_traces.revision >= revision
    return deleted_traces.select().where(_named_by(organization, trace), since)


@prepared
def _forgotten_by_id(organization: int) -> Any:
    by_id = deleted_traces.last_session_id.is_null(False)
    return deleted_traces.select().where(deleted_traces.organization_id == organization, by_id)


def _named_by(organization: int, trace: str) -> Any:
    return (deleted_traces.organization_id == organization) & (deleted_traces.uid == trace)
