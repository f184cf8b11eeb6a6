"""What one search may look at: what its caller may read, narrowed by its filters."""

from typing import Any

from wind.model.messages import Filters, Query
from wind.store import filtering
from wind.store.access import Caller, readable
from wind.store.database import Store
from wind.store.schema import notes, passages, sessions


class Scope:
    """Conditions on `passages` and on `notes`, for a query that has joined `sessions`."""

    def __init__(self, store: Store, caller: Caller, query: Query) -> None:
        filters = query.filters
        self.organization = sessions.organization_id == caller.organization_id
        self.passages = [
            readable(caller, passages),
            *filtering.conditions(store, caller, filters, passages, passages.models),
            *_dates(filters, passages),
        ]
        if call := query.call:  # Leave out the turn that is searching.
            own = (passages.owner_id == caller.id) & (passages.conversation_hash == call.session_id)
            own &= passages.turn_hash == call.turn_id
            self.passages.append(passages.turn_hash.is_null() | ~own)

        self.readable_notes = readable(caller, notes)
        self.notes_alone: list[Any] | None = None  # For a note that has no turn to be filtered by.
        if not (filters.person or filters.harness or filters.model):
            of_session = filtering.conditions(store, caller, filters, notes, None)
            self.notes_alone = [self.readable_notes, *of_session, *_dates(filters, notes)]


def _dates(filters: Filters, table: Any) -> list[Any]:
    since = [table.time >= filters.since] if filters.since else []
    return since + ([table.time < filters.until] if filters.until else [])
