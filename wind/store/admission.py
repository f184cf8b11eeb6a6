"""Whether the store takes a trace at all."""

from wind import messages
from wind.errors import Forgotten
from wind.records import Descriptor, Trace, utc
from wind.store import deleting, projects, sessions, tombstones, trace_rows
from wind.store.access import Caller
from wind.store.blobs import Key
from wind.store.database import Store


def admit(store: Store, caller: Caller, session: Descriptor, trace: Trace, key: Key) -> bool:
    """Raise if it is refused; otherwise say whether its project keeps content."""
    if _is_forgotten(store, caller, trace):
        raise Forgotten("its conversation was forgotten", hint="no copy of it can be stored")
    if session_row := sessions.admit(store, caller, session):
        days = sessions.retain_days(store, session_row)
    else:
        days = projects.retain_days(store, projects.named(caller, session.project))
    if days and trace_rows.ended_at(trace) < projects.cutoff(days):
        raise Forgotten("it is past its project's retention period", hint="it cannot be stored")
    if tombstones.was_deleted(store, key, utc(trace.metadata.ended_at)):
        why = "it was deleted, by an admin or by its project's retention period"
        raise Forgotten(why, hint="no copy of it can be stored")
    return days != projects.NO_CONTENT


def _is_forgotten(store: Store, caller: Caller, trace: Trace) -> bool:
    conversation = messages.hashed(trace.conversation)
    if tombstones.covers(store, caller.id, conversation):
        return True
    # A delivery is admitted first outside a transaction, and this answer cannot change after that.
    if store.engine.database.in_transaction():
        return False
    if found := tombstones.was_forgotten_by_trace_id(store, caller, trace):
        deleting.finish_forgetting(store, caller.id, conversation)
    return found
