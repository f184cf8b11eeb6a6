"""Forgetting a conversation, and the steps that retention shares with it."""

from typing import Any

from peewee import fn

from wind.errors import Forbidden, NotFound
from wind.store import ledger, loose_blobs, tombstones, trace_rows, turns
from wind.store import traces as trace_store
from wind.store.access import Caller, require_person, visible_to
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
    loose_blobs.settle_all(store)
    row = _conversation(store, caller, reference)
    owner, conversation = row["owner_id"], row["conversation_hash"]
    copies = traces.select().where(
        traces.owner_id == owner, traces.conversation_hash == conversation
    )
    its_turns = turns.of_conversation(owner, conversation)
    if owner != caller.id:  # An admin has no say over the owner's private sessions.
        require_person(caller)
        if not caller.admin:
            raise Forbidden("only its owner or an admin can forget a trace", hint="ask one of them")
        readable = sessions.select(sessions.id).where(visible_to(caller))
        copies = copies.where(traces.session_id.in_(readable))
        its_turns &= searching_turns.session_id.in_(readable)
    with loose_blobs.changing(store, conversation), store.writing(conversation):
        if owner == caller.id:
            tombstones.add(store, owner, conversation)
        turns.remove(store, its_turns)
        found = store.rows(copies)
        for copy in found:
            remove_trace(store, copy, for_good=True)
        untitle_empty(store, [one["session_id"] for one in (row, *found)])
    erase(store)


def _conversation(store: Store, caller: Caller, reference: str) -> Row:
    """A trace; or else a turn that searched, whose conversation may never get one."""
    try:
        return trace_store.find(store, caller, reference)
    except NotFound:
        readable = sessions.select(sessions.id).where(visible_to(caller))
        named = (searching_turns.uid == reference) & searching_turns.session_id.in_(readable)
        if turn := store.row(searching_turns.select().where(named)):
            return turn
        raise


def remove_trace(store: Store, trace: Row, *, for_good: bool) -> None:
    """Call it, and `drop_content`, in `loose_blobs.changing` and then a transaction."""
    tombstones.add_deleted(store, trace_store.key_of(trace), for_good=for_good)
    index.remove(store, passages.trace_id == trace["id"])
    ledger.remove(store, trace["id"])
    trace_rows.save_redactions(store, trace["id"], {})
    store.run(traces.delete().where(traces.id == trace["id"]))
    loose_blobs.mark(store, trace_store.key_of(trace), trace["conversation_hash"])


def drop_content(store: Store, trace: Row) -> None:
    index.remove(store, passages.trace_id == trace["id"])
    for table in (written_lines, made_commits):
        store.run(table.delete().where(table.trace_id == trace["id"]))
    bare = traces.update(indexed=index.DONE, **trace_rows.without_content(trace))
    store.run(bare.where(traces.id == trace["id"]))
    loose_blobs.mark(store, trace_store.key_of(trace), trace["conversation_hash"])


def untitle_empty(store: Store, session_ids: Any) -> int:
    """A session itself stays, so that a later delivery still finds who may read it."""
    empty = sessions.update(title="").where(sessions.id.in_(session_ids), sessions.title != "")
    for table in (traces, searching_turns, remarks):
        left = table.select(table.session_id).where(table.session_id == sessions.id)
        empty = empty.where(~fn.EXISTS(left))
    return store.run(empty)


def erase(store: Store) -> None:
    """Takes what was deleted off the disk too, as far as the engine can."""
    fulltext.of(store).purge_removed(store)
    store.erase_deleted()
