"""Traces that are stored and not indexed yet: large ones, and those that a crash interrupted."""

from collections.abc import Iterator

from wind.model.bundle import Bundle, Damaged
from wind.store import locks, turns
from wind.store import traces as trace_store
from wind.store.database import Row, Store
from wind.store.schema import searching_turns, traces
from wind.store.search import index

INDEXING_SECONDS = 1800  # The longest wait for another process to index a trace.


def waiting(store: Store) -> list[int]:
    """List the row ids of the unindexed traces, oldest first."""
    return [row["id"] for row in with_owners(store)]


def with_owners(store: Store) -> list[Row]:
    """List each unindexed trace's `id`, `owner_id` and `organization_id`, oldest first."""
    query = traces.select(traces.id, traces.owner_id, traces.organization_id)
    unindexed = query.where(traces.indexed != index.DONE, traces.retained)
    return store.rows(unindexed.order_by(traces.ended_at))


def index_trace(store: Store, trace_row: int, *, wait: bool = False) -> bool:
    """Index a trace, unless another process is at it. Return False if it cannot be read."""
    unindexed = traces.select().where(traces.id == trace_row, traces.indexed != index.DONE)
    if not (row := store.row(unindexed)):
        return True
    folder, timeout = trace_store.key_of(row).folder, INDEXING_SECONDS if wait else 0
    with locks.trying(store, "index", folder, timeout) as ours:
        if wait and not ours:
            raise locks.busy()
        if ours and (row := store.row(unindexed)):
            try:
                with store.blobs.open(trace_store.key_of(row).path) as source:
                    index.add_trace(store, trace_row, Bundle(source))
            except (FileNotFoundError, Damaged):  # Not a failure if it was just replaced.
                return not store.row(unindexed.where(traces.sha256 == row["sha256"]))
    return True


def add_everything(store: Store) -> None:
    """Queue every trace by emptying the index. Turn records are quick, so go back at once."""
    with store.writing("reindexing"):
        index.clear(store)
        recorded = searching_turns.select().where(searching_turns.record.is_null(False))
        for turn in store.rows(recorded):
            turns.index_record(store, turn)


def drain(store: Store) -> Iterator[str | None]:
    """Index the backlog, yielding None for each trace, or its id if it cannot be read."""
    for trace_row in waiting(store):
        if index_trace(store, trace_row):
            yield None
        else:
            yield from (x["uid"] for x in store.rows(traces.select().where(traces.id == trace_row)))
