"""Takes back what a running conversation has stored, and keeps what its trace held before."""

from contextlib import suppress

from wind.model.bundle import Bundle, Damaged
from wind.model.records import is_id
from wind.store import backlog, contents, loose_blobs, revocations, trace_rows, turns
from wind.store import traces as trace_store
from wind.store.access import Caller
from wind.store.attribution import trace_index
from wind.store.database import Row, Store
from wind.store.lifecycle import deleting
from wind.store.revocations import Entry
from wind.store.schema import passages, searching_turns, traces
from wind.store.search import index


def withdraw(store: Store, caller: Caller, trace_id: str, chain: str) -> None:
    """Withdraw the chain that is running in the caller's own trace. With any other, do nothing."""
    if not (is_id(trace_id) and is_id(chain)):
        return
    its = traces.select().where(
        traces.organization_id == caller.organization_id,
        traces.uid == trace_id,
        traces.owner_id == caller.id,
        traces.running == chain,
    )
    if not (found := store.row(its)):
        return
    conversation = found["conversation_hash"]
    with loose_blobs.changing(store, conversation), revocations.writing(store, conversation):
        if row := store.row(its):
            take_back(store, row)
            subject = revocations.member_subject(store, caller.id)
            revocations.record(store, Entry("withdrawal", subject, row["running"]))
    deleting.erase(store)
    backlog.index_trace(store, found["id"])


def take_back(store: Store, trace: Row) -> None:
    """Go back to the settled state. It needs the same locks as `deleting.remove_trace`."""
    its = traces.id == trace["id"]
    if trace["settled"] is not None and not (trace["retained"] and trace["settled"]):
        if trace["retained"]:
            deleting.drop_content(store, trace)
        store.run(traces.update(running=None, settled=None).where(its))
        return
    its_turns = turns.of_conversation(trace["owner_id"], trace["conversation_hash"])
    its_turns &= searching_turns.session_id == trace["session_id"]
    if not (settled := _settled(store, trace)):
        turns.remove(store, its_turns)
        deleting.delete_rows(store, trace)
        deleting.untitle_empty(store, [trace["session_id"]])
        return
    columns, bundle = settled
    turns.remove(store, its_turns & (searching_turns.time > columns["ended_at"]))
    index.remove(store, passages.trace_id == trace["id"])
    trace_index.remove(store, trace["id"])
    contents.remove_segments(store, trace["id"])
    trace_rows.save_redactions(store, trace["id"], bundle.trace.metadata.provenance)
    store.run(traces.update(running=None, settled=None, **columns).where(its))
    loose_blobs.add(store, trace_store.key_of(trace), trace["conversation_hash"])


def _settled(store: Store, trace: Row) -> tuple[Row, Bundle] | None:
    if key := contents.settled_key(trace):
        with suppress(FileNotFoundError, Damaged), store.blobs.open(key.path) as source:
            bundle = Bundle(source)
            return trace_rows.columns(bundle, key), bundle
    return None
