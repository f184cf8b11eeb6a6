"""Whether the store takes a trace at all."""

from wind import messages
from wind.errors import Forgotten
from wind.records import Descriptor, Trace
from wind.store import projects, sessions, tombstones, trace_rows
from wind.store.access import Caller
from wind.store.blobs import Key
from wind.store.database import Store


def admit(store: Store, caller: Caller, session: Descriptor, trace: Trace, key: Key) -> bool:
    """Raise if it is refused; otherwise say whether its project keeps content."""
    if tombstones.covers(store, caller.id, messages.hashed(trace.conversation)):
        raise Forgotten("its conversation was forgotten", hint="no copy of it can be stored")
    if session_row := sessions.admit(store, caller, session):
        days = sessions.retain_days(store, session_row)
    else:
        days = projects.retain_days(store, projects.named(caller, session.project))
    if days and trace_rows.ended_at(trace) < projects.cutoff(days):
        raise Forgotten("it is past its project's retention period", hint="it cannot be stored")
    if tombstones.was_deleted(store, key):
        why = "it was deleted, by an admin or by its project's retention period"
        raise Forgotten(why, hint="no copy of it can be stored")
    return days != projects.NO_CONTENT
