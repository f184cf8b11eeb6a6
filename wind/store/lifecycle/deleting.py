"""Forgetting a conversation, and the steps that retention shares with it."""

from typing import Any

import msgspec
from peewee import fn

from wind.model.records import Trace, utc
from wind.store import (
    contents,
    loose_blobs,
    mentions,
    revocations,
    titles,
    tombstones,
    trace_rows,
    turns,
)
from wind.store import traces as trace_store
from wind.store.access import Caller, require_person, visible_to
from wind.store.attribution import trace_index
from wind.store.database import Row, Store
from wind.store.revocations import Entry
from wind.store.schema import (
    made_commits,
    notes,
    passages,
    searching_turns,
    sections,
    segments,
    sessions,
    traces,
    written_files,
    written_lines,
)
from wind.store.search import backend, index
from wind.util.errors import Forbidden


def forget(store: Store, caller: Caller, reference: str) -> None:
    """Remove all that its owner has stored of that conversation, and bar any later copy."""
    loose_blobs.settle_all(store)
    row = trace_store.find_conversation(store, caller, reference)
    owner, conversation, reach = row["owner_id"], row["conversation_hash"], None
    if owner != caller.id:
        require_person(caller)
        if not caller.admin:
            raise Forbidden("only its owner or an admin can forget a trace", hint="ask one of them")
        reach = visible_to(caller)  # An admin deletes nothing in a private session.
    with loose_blobs.changing(store, conversation), revocations.writing(store, conversation):
        emptied = remove_conversation(store, owner, conversation, reach)
        subject = revocations.member_subject(store, owner)
        entry = Entry("forgetting", subject, conversation, None if reach is None else emptied)
        revocations.record(store, entry)
    erase(store)


def remove_conversation(
    store: Store, owner: int, conversation: str, reach: Any | None
) -> tuple[str, ...]:
    """Bar a conversation everywhere, and delete it in the sessions matching `reach`, or all.

    Return the ids of the sessions that held any of it. It needs the same locks as `remove_trace`.
    """
    tombstones.add(store, owner, conversation)
    its_traces = (traces.owner_id == owner) & (traces.conversation_hash == conversation)
    its_turns = turns.of_conversation(owner, conversation)
    holding = traces.select(traces.session_id).where(its_traces)
    holding |= searching_turns.select(searching_turns.session_id).where(its_turns)
    reached = sessions.select(sessions.id, sessions.uid).where(
        sessions.id.in_([row["session_id"] for row in store.rows(holding)])
    )
    rows = store.rows(reached if reach is None else reached.where(reach))
    session_rows = [row["id"] for row in rows]
    turns.remove(store, its_turns & searching_turns.session_id.in_(session_rows))
    for copy in store.rows(traces.select().where(its_traces, traces.session_id.in_(session_rows))):
        remove_trace(store, copy, for_good=True)
    untitle_empty(store, session_rows)
    return tuple(row["uid"] for row in rows)


def finish_forgetting(store: Store, owner: int, conversation: str) -> None:
    """Bar a conversation that was forgotten by trace id alone, and delete its shared turns."""
    shared = sessions.select(sessions.id).where(sessions.visibility == "organization")
    with store.writing(conversation):
        tombstones.add(store, owner, conversation)
        its_turns = turns.of_conversation(owner, conversation)
        turns.remove(store, its_turns & searching_turns.session_id.in_(shared))
    erase(store)


def remove_trace(store: Store, trace: Row, *, for_good: bool) -> None:
    """Delete a trace and its index rows, and bar late copies of it.

    Call this and `drop_content` inside `loose_blobs.changing` and then a transaction.
    """
    # Use the sender's clock, as its late copies will.
    ended_at = utc(msgspec.json.decode(trace["document"], type=Trace).metadata.ended_at)
    key = msgspec.structs.replace(trace_store.key_of(trace), revision=trace["revision"])
    tombstones.add_deleted(store, key, ended_at, for_good=for_good)
    delete_rows(store, trace)


def delete_rows(store: Store, trace: Row) -> None:
    index.remove(store, passages.trace_id == trace["id"])
    contents.remove_segments(store, trace["id"])
    trace_index.remove(store, trace["id"])
    trace_rows.save_redactions(store, trace["id"], None)
    titles.take_from_session(store, trace)
    store.delete(traces, "id", trace["id"])
    loose_blobs.add(store, trace_store.key_of(trace), trace["conversation_hash"])


def drop_content(store: Store, trace: Row) -> None:
    index.remove(store, passages.trace_id == trace["id"])
    mentions.remove(store, trace["id"])
    for table in (written_lines, written_files, made_commits, segments, sections):
        store.delete(table, "trace_id", trace["id"])
    indexed = index.NO_READER if trace["indexed"] == index.NO_READER else index.DONE
    settled = None if trace["settled"] is None else ""
    bare = traces.update(indexed=indexed, settled=settled, **trace_rows.without_content(trace))
    store.run(bare.where(traces.id == trace["id"]))
    loose_blobs.add(store, trace_store.key_of(trace), trace["conversation_hash"])


def untitle_empty(store: Store, session_ids: Any) -> int:
    """Clear empty sessions' titles. Their rows stay, to say who may read a later delivery."""
    empty = sessions.update(title="", commits=None).where(
        sessions.id.in_(session_ids), sessions.title != ""
    )
    for table in (traces, searching_turns, notes):
        left = table.select(table.session_id).where(table.session_id == sessions.id)
        empty = empty.where(~fn.EXISTS(left))
    return store.run(empty)


def erase(store: Store) -> None:
    """Erase deleted data from the disk too, as far as the engine can."""
    backend.of(store).purge_removed(store)
    store.erase_deleted()
