"""Forgetting a conversation, and the steps that retention shares with it."""

from typing import Any

from peewee import fn

from wind.errors import Forbidden
from wind.store import ledger, tombstones, trace_rows, turns
from wind.store import traces as trace_store
from wind.store.access import Caller, visible_to
from wind.store.database import Row, Store
from wind.store.schema import (
    made_commits,
    passages,
    remarks,
    searching_turns,
    sessions,
    traces,
    written_lines,
)
from wind.store.search import fulltext, index


def forget(store: Store, caller: Caller, reference: str) -> None:
    """Removes all that its owner has stored of that conversation, and bars any later copy."""
    row = trace_store.find(store, caller, reference)
    owner, conversation = row["owner_id"], row["conversation_hash"]
    if owner != caller.id and not caller.admin:
        raise Forbidden("only its owner or an admin can forget a trace", hint="ask one of them")
    copies = traces.select().where(
        traces.owner_id == owner, traces.conversation_hash == conversation
    )
    its_turns = turns.of_conversation(owner, conversation)
    if owner != caller.id:  # An admin has no say over the owner's private sessions.
        readable = sessions.select(sessions.id).where(visible_to(caller))
        copies = copies.where(traces.session_id.in_(readable))
        its_turns &= searching_turns.session_id.in_(readable)
    with trace_store.changing_blobs(store, conversation), store.writing(conversation):
        tombstones.add(store, owner, conversation)
        turns.remove(store, its_turns)
        for copy in store.rows(copies):
            remove_trace(store, copy)
            untitle_empty(store, [copy["session_id"]])
    erase(store)


def remove_trace(store: Store, trace: Row) -> None:
    """Call it, and `drop_content`, in `changing_blobs` and its conversation's transaction."""
    index.remove(store, passages.trace_id == trace["id"])
    ledger.remove(store, trace["id"])
    trace_rows.save_redactions(store, trace["id"], {})
    store.run(traces.delete().where(traces.id == trace["id"]))
    _remove_blob(store, trace)


def drop_content(store: Store, trace: Row) -> None:
    index.remove(store, passages.trace_id == trace["id"])
    for table in (written_lines, made_commits):
        store.run(table.delete().where(table.trace_id == trace["id"]))
    bare = traces.update(indexed=index.DONE, **trace_rows.without_content(trace))
    store.run(bare.where(traces.id == trace["id"]))
    _remove_blob(store, trace)


def untitle_empty(store: Store, session_ids: Any) -> int:
    """A session itself stays, so that a later delivery still finds who may read it."""
    empty = sessions.update(title="").where(sessions.id.in_(session_ids), sessions.title != "")
    for table in (traces, searching_turns, remarks):
        left = table.select(table.session_id).where(table.session_id == sessions.id)
        empty = empty.where(~fn.EXISTS(left))
    return store.run(empty)


def erase(store: Store) -> None:
    """Takes what was deleted off the disk too, as far as the engine can."""
    with store.writing("erasing"):
        fulltext.of(store).purge_removed(store)
    store.erase_deleted()


def _remove_blob(store: Store, trace: Row) -> None:
    # Before the commit: after a crash the trace can be deleted again, a stray blob not.
    store.blobs.clear(trace_store.key_of(trace).folder)
