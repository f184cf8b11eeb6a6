"""Finds and reads the traces that the caller may see."""

import re
from typing import Any

import msgspec

from wind.model.api import Listed
from wind.model.messages import TurnText, hashed
from wind.model.records import is_id
from wind.store import projects, sessions, titles, tombstones
from wind.store.access import Caller, readable
from wind.store.database import Row, Store
from wind.store.engines.blobs import Key
from wind.store.prepared import prepared
from wind.store.schema import searching_turns, traces, users
from wind.store.schema import sessions as session_table
from wind.store.search import index, queries
from wind.util.errors import NotFound, Refused

RUNNING_DAYS = 7  # After so long with no turn, its machine may be gone, and no end will come.


def page(
    store: Store, caller: Caller, *, session: str | None, limit: int, offset: int
) -> list[Listed]:
    query = _visible(caller)
    if session:
        query = query.where(session_table.uid == sessions.whole_id(store, caller, session))
    return _linked(store, caller, store.rows(query.limit(limit).offset(offset)))


def get(store: Store, caller: Caller, reference: str) -> Listed:
    row = find(store, caller, reference)
    [listed] = _linked(store, caller, [row])
    return msgspec.structs.replace(listed, session=sessions.with_notes(store, caller, row))


def turn(store: Store, caller: Caller, reference: str, number: int, page: int) -> TurnText:
    return queries.turn_text(store, find(store, caller, reference)["id"], number, page)


def held(store: Store, caller: Caller, hashes: list[str]) -> set[str]:
    """Return those of the caller's own conversations that the store has, or has forgotten."""
    theirs = traces.select(traces.conversation_hash).where(
        traces.owner_id == caller.id, traces.conversation_hash.in_(hashes)
    )
    stored = {row["conversation_hash"] for row in store.rows(theirs)}
    return stored | tombstones.among(store, caller.id, hashes)


def row_of(store: Store, key: Key) -> Row | None:
    return store.row(_by_uid(key.organization, key.trace))


@prepared
def _by_uid(organization: int, uid: str) -> Any:
    return traces.select().where(traces.organization_id == organization, traces.uid == uid)


def key_of(row: Row) -> Key:
    return Key(
        row["organization_id"], row["uid"], row["blob_revision"] or row["revision"], row["sha256"]
    )


def _visible(caller: Caller) -> Any:
    columns = [getattr(traces, name) for name in traces._columns]
    return (
        sessions.select(readable(caller, traces), *columns, users.email.alias("owner"))
        .join(traces, on=traces.session_id == session_table.id)
        .join(users, on=users.id == traces.owner_id)
        .where(traces.organization_id == caller.organization_id)
        .order_by(traces.ended_at.desc(), traces.id.desc())
    )


def find(store: Store, caller: Caller, reference: str) -> Row:
    """Find a trace by its id or the agent's id for the conversation, or by the start of either."""
    rows = []
    if re.fullmatch(f"[0-9a-f]{{{sessions.SHORTEST_PREFIX},32}}", reference):
        starts_so = traces.uid.between(reference, reference.ljust(32, "f"))
        rows = store.rows(_visible(caller).where(starts_so).limit(2))
    if not rows:
        named = traces.conversation_hash == hashed(reference)
        rows = store.rows(_visible(caller).where(named).limit(2))
    if not rows and len(reference) >= sessions.SHORTEST_PREFIX and is_id(reference):
        rows = _with_conversation_starting(store, caller, reference)
    if not rows:
        raise NotFound(f"there is no trace {reference} that you can see", hint="run: wind traces")
    if len(rows) > 1:
        ids = " or ".join(row["uid"] for row in rows)
        raise Refused(f"{reference} fits more than one trace", hint=f"give {ids}")
    return rows[0]


def _with_conversation_starting(store: Store, caller: Caller, start: str) -> list[Row]:
    """Scan the documents, since only a hash of the conversation's id has a column."""
    mentions = traces.document.contains(f'"conversation":"{start}')
    rows = store.rows(_visible(caller).where(mentions).limit(50))
    return [row for row in rows if _listed(row).document["conversation"].startswith(start)][:2]


def find_conversation(store: Store, caller: Caller, reference: str) -> Row:
    """Find a trace, or else a turn that searched, whose conversation may never get one."""
    try:
        return find(store, caller, reference)
    except NotFound:
        columns = (searching_turns.owner_id, searching_turns.conversation_hash)
        turns = sessions.select(readable(caller, searching_turns), *columns).join(
            searching_turns, on=searching_turns.session_id == session_table.id
        )
        if turn := store.row(turns.where(searching_turns.uid == reference)):
            return turn
        raise


def _linked(store: Store, caller: Caller, rows: list[Row]) -> list[Listed]:
    """List the rows, each with the readable traces that continue it."""
    found = {row["uid"]: _listed(row) for row in rows}
    later = _visible(caller).select(traces.uid, traces.continues)
    for one in store.rows(later.where(traces.continues.in_(list(found)))):
        found[one["continues"]].continued_by.append(one["uid"])
    return list(found.values())


def _listed(row: Row) -> Listed:
    document = msgspec.json.decode(row["document"])
    document.pop("running", None)
    document |= (
        {"running": True}
        if row["running"] and row["received_at"] > projects.cutoff(RUNNING_DAYS)
        else {}
    )
    flags = bool(row["retained"]), row["indexed"] == index.NO_READER
    return Listed(
        document, sessions.info(row), row["owner"], row["opening"], *flags, titles.of(row)
    )
