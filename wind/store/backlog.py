"""Traces that await indexing: large ones, interrupted ones, and those that older readers read."""

from collections.abc import Iterator
from typing import Any

from wind.agents import registry
from wind.model.bundle import Damaged
from wind.store import contents, locks, turns
from wind.store import traces as trace_store
from wind.store.database import Row, Store
from wind.store.schema import searching_turns, traces
from wind.store.search import index

INDEXING_SECONDS = 1800  # The longest wait for another process to index a trace.


def waiting(store: Store) -> list[int]:
    """List the row ids of the traces that are unindexed or outdated."""
    return _oldest_first(store, index.IS_UNINDEXED | _can_be_read_again())


def outdated(store: Store) -> list[int]:
    return _oldest_first(store, _can_be_read_again())


def with_owners(store: Store) -> list[Row]:
    """List each unindexed trace's `id`, `owner_id` and `organization_id`, oldest first."""
    query = traces.select(traces.id, traces.owner_id, traces.organization_id)
    return store.rows(query.where(index.IS_UNINDEXED).order_by(traces.ended_at))


def _oldest_first(store: Store, which: Any) -> list[int]:
    """List row ids in the order for indexing: a search takes later passages for newer ones."""
    query = traces.select(traces.id).where(which).order_by(traces.ended_at, traces.id)
    return [row["id"] for row in store.rows(query)]


def _can_be_read_again() -> Any:
    has_reader = traces.harness.in_([agent.harness for agent in registry.every()])
    return index.is_outdated() & (has_reader | (traces.indexed != index.NO_READER))


def index_trace(store: Store, trace_row: int, *, wait: bool = False) -> bool:
    """Index a waiting trace, unless another process is at it. Return False if it is unreadable."""
    due = traces.select().where(traces.id == trace_row, index.IS_UNINDEXED | index.is_outdated())
    if not (row := store.row(due)):
        return True
    folder, timeout = trace_store.key_of(row).folder, INDEXING_SECONDS if wait else 0
    with locks.trying(store, "index", folder, timeout) as ours:
        if wait and not ours:
            raise locks.busy()
        if ours and (row := store.row(due)):
            try:
                with contents.opened(store, row) as bundle:
                    index.add_trace(store, trace_row, bundle)
            except (FileNotFoundError, Damaged):  # Not a failure if it was just replaced.
                return not store.row(due.where(traces.revision == row["revision"]))
    return True


def add_everything(store: Store) -> None:
    """Queue every trace by emptying the index. Turn records are quick, so go back at once."""
    with store.writing("reindexing"):
        index.clear(store)
        recorded = searching_turns.select().where(searching_turns.record.is_null(False))
        for turn in store.rows(recorded):
            turns.index_record(store, turn)


def drain(store: Store) -> Iterator[str | None]:
    """Index the backlog, yielding None for each trace, or its id if it cannot be read.

    An unknown agent's trace yields nothing.
    """
    for trace_row in waiting(store):
        is_read = index_trace(store, trace_row)
        its = traces.select(traces.uid).where(traces.id == trace_row)
        if row := store.row(its.where(traces.indexed != index.NO_READER) if is_read else its):
            yield None if is_read else row["uid"]
