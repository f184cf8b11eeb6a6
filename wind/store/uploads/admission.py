"""Decides whether the store accepts a trace at all."""

from wind.model import messages
from wind.model.records import Descriptor, Trace, utc
from wind.store import projects, sessions, tombstones, trace_rows
from wind.store.access import Caller
from wind.store.database import Store
from wind.store.engines.blobs import Key
from wind.store.lifecycle import deleting
from wind.util.errors import Forgotten, Refused

MAX_PARENTS = 100  # The most that are looked up for one fork.


def admit(store: Store, caller: Caller, session: Descriptor, trace: Trace, key: Key) -> bool:
    """Raise if the trace is refused; otherwise return whether its project keeps content."""
    harness = trace.metadata.provenance.harness.name
    if _is_forgotten(store, caller, harness, trace.conversation):
        raise Forgotten("its conversation was forgotten", hint="no copy of it can be stored")
    parents = (trace.metadata.inherits or [])[:MAX_PARENTS]
    if any(_is_forgotten(store, caller, harness, parent) for parent in parents):
        hint = "to capture it again without that, run: wind flush"  # Its own turns are not barred.
        raise Refused("it repeats a conversation that was forgotten", hint=hint)
    if session_row := sessions.admit(store, caller, session):
        days = sessions.retain_days(store, session_row)
    else:
        days = projects.retain_days(store, caller, session.project)
    if days and trace_rows.ended_at(trace) < projects.cutoff(days):
        raise Forgotten("it is past its project's retention period", hint="it cannot be stored")
    if tombstones.was_deleted(store, key, utc(trace.metadata.ended_at)):
        why = "it was deleted, by an admin or by its project's retention period"
        raise Forgotten(why, hint="no copy of it can be stored")
    return days != projects.NO_CONTENT


def _is_forgotten(store: Store, caller: Caller, harness: str, conversation: str) -> bool:
    conversation_hash = messages.hashed(conversation)
    if tombstones.covers(store, caller.id, conversation_hash):
        return True
    # A delivery is admitted first outside a transaction, and this answer cannot change after that.
    if store.engine.database.in_transaction():
        return False
    if found := tombstones.was_forgotten_by_trace_id(store, caller, harness, conversation):
        deleting.finish_forgetting(store, caller.id, conversation_hash)
    return found
