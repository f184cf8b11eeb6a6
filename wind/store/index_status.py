"""Reports what the index lacks, of the traces that the caller may see."""

from typing import Any

from peewee import fn

from wind.model.messages import IndexStatus, UnreadOfAgent
from wind.store.access import Caller, readable
from wind.store.database import Row, Store
from wind.store.schema import sessions, traces, unread_counts
from wind.store.search import index

MAX_ROWS = 200  # An upload can name any agent, and any kind of row.


def of(store: Store, caller: Caller) -> IndexStatus:
    def by_agent(query: Any, count: Any, *keys: Any) -> list[Row]:
        return store.rows(
            query.select(traces.harness, *keys, count.alias("count"))
            .join(sessions, on=sessions.id == traces.session_id)
            .where(readable(caller, traces))
            .group_by(traces.harness, *keys)
            .order_by(count.desc(), traces.harness, *keys)
            .limit(MAX_ROWS)
        )

    def count_traces(which: Any) -> dict[str, int]:
        rows = by_agent(traces.select().where(traces.id.in_(which)), fn.COUNT(1))
        return {row["harness"]: row["count"] for row in rows}

    ids = traces.select(traces.id)
    unfinished = ids.where(traces.indexed != index.DONE)
    outdated = ids.where(index.is_outdated(), traces.indexed == index.DONE)
    waiting = count_traces(ids.where(index.IS_UNINDEXED) | outdated)
    unknown = count_traces(unfinished.where(traces.indexed == index.NO_READER))
    affected = count_traces(unread_counts.select(unread_counts.trace_id))
    unread = {agent: UnreadOfAgent(traces=count) for agent, count in affected.items()}
    counts = unread_counts.select().join(traces, on=traces.id == unread_counts.trace_id)
    for row in by_agent(counts, fn.SUM(unread_counts.count), unread_counts.kind):
        if (its := unread.get(row["harness"])) and row["kind"] is None:
            its.files = int(row["count"])
        elif its:
            its.rows[row["kind"]] = int(row["count"])
    return IndexStatus(sum(waiting.values()), unknown, unread)
