"""The lists that the web pages show, within what the caller may see."""

from typing import Any

import msgspec
from msgspec import Struct
from peewee import fn

from wind.model.api import SessionInfo
from wind.model.messages import Filters
from wind.store import filtering
from wind.store import sessions as session_store
from wind.store.access import Caller, listed_for, readable
from wind.store.database import Store
from wind.store.schema import passages, searching_turns, sessions, traces, written_files

_OF_A_CONVERSATION = ("owner_id", "conversation_hash")


class Activity(Struct):
    session: SessionInfo
    time: str  # Of its last trace, or else of its creation.
    traces: int = 0
    turns: int = 0
    harnesses: list[str] = []
    opening: str = ""  # The first prompt of its last trace.


def activity(
    store: Store,
    caller: Caller,
    filters: Filters,
    *,
    words: str,
    visibility: str,
    limit: int,
    offset: int,
) -> list[Activity]:
    """List sessions, most recently active first. `words` match a title, opening or branch."""
    its_traces = traces.select(traces.id).where(
        traces.session_id == sessions.id, readable(caller, traces)
    )
    last = its_traces.columns(fn.MAX(traces.ended_at))
    time = fn.COALESCE(last, sessions.created_at).alias("last_time")
    emptied = (sessions.title == "") & ~fn.EXISTS(its_traces)  # By forgetting, or by retention.
    query = session_store.select(listed_for(caller), time).where(~emptied)
    for condition in _session_conditions(store, caller, filters, words, visibility):
        query = query.where(condition)
    rows = store.rows(query.order_by(time.desc(), sessions.id.desc()).limit(limit).offset(offset))
    found = {x["session_row"]: Activity(session_store.info(x), x["last_time"]) for x in rows}
    _add_traces(store, caller, found)
    return list(found.values())


def files_written(store: Store, caller: Caller, session: str, *, limit: int) -> list[str]:
    """List the paths that a session's agents wrote to."""
    query = (
        written_files.select(written_files.path)
        .join(traces, on=traces.id == written_files.trace_id)
        .join(sessions, on=sessions.id == traces.session_id)
        .where(sessions.uid == session, readable(caller, traces))
    )
    return [row["path"] for row in store.rows(query.distinct().limit(limit))]


def searching_turn_ids(store: Store, caller: Caller, *, limit: int, offset: int) -> list[str]:
    """List the ids of the turns that searched, newest first."""
    query = (
        searching_turns.select(searching_turns.uid)
        .join(sessions, on=sessions.id == searching_turns.session_id)
        .where(readable(caller, searching_turns))
        .order_by(searching_turns.id.desc())
    )
    return [row["uid"] for row in store.rows(query.limit(limit).offset(offset))]


def transcript_of(store: Store, caller: Caller, turn_id: str) -> tuple[str, int | None] | None:
    """Find the trace of a turn that searched, once it has come, and the turn's number in it."""
    same = [getattr(traces, x) == getattr(searching_turns, x) for x in _OF_A_CONVERSATION]
    its_turn = passages.select(fn.MIN(passages.number)).where(
        passages.trace_id == traces.id, passages.turn_hash == searching_turns.turn_hash
    )
    query = (
        traces.select(traces.uid, its_turn.alias("turn"))
        .join(sessions, on=sessions.id == traces.session_id)
        .join(searching_turns, on=searching_turns.uid == turn_id)
        .where(readable(caller, traces), *same)
    )
    found = sorted(store.rows(query), key=lambda row: row["turn"] is None)
    return (found[0]["uid"], found[0]["turn"]) if found else None


def _session_conditions(
    store: Store, caller: Caller, filters: Filters, words: str, visibility: str
) -> list[Any]:
    ours = (
        traces.select(traces.session_id)
        .join(sessions, on=sessions.id == traces.session_id)
        .where(traces.organization_id == caller.organization_id, readable(caller, traces))
    )
    conditions = filtering.conditions(
        store, caller, Filters(repository=filters.repository), traces, None
    )
    others = msgspec.structs.replace(filters, repository=None)
    of_one_trace = filtering.conditions(store, caller, others, traces, traces.models)
    if filters.since:
        of_one_trace.append(traces.ended_at >= filters.since)
    if filters.until:
        of_one_trace.append(fn.COALESCE(traces.started_at, traces.ended_at) < filters.until)
    if of_one_trace:
        conditions.append(sessions.id.in_(ours.where(*of_one_trace)))
    if words:
        named = ours.where(
            fn.holds(traces.name, words)
            | fn.holds(traces.opening, words)
            | fn.holds(traces.branch, words)
        )
        conditions.append(fn.holds(sessions.title, words) | sessions.id.in_(named))
    if visibility:
        conditions.append(sessions.visibility == visibility)
    return conditions


def _add_traces(store: Store, caller: Caller, found: dict[int, Activity]) -> None:
    query = (
        traces.select(
            traces.session_id,
            traces.harness,
            fn.COUNT(1).alias("traces"),
            fn.SUM(traces.turns).alias("turns"),
            fn.MAX(traces.id).alias("newest"),
        )
        .join(sessions, on=sessions.id == traces.session_id)
        .where(traces.session_id.in_(list(found)), readable(caller, traces))
        .group_by(traces.session_id, traces.harness)
        .order_by(traces.harness)
    )
    groups = store.rows(query)
    for group in groups:
        one = found[group["session_id"]]
        one.traces += group["traces"]
        one.turns += int(group["turns"] or 0)
        one.harnesses.append(group["harness"])
    newest = traces.select(traces.session_id, traces.opening)
    newest = newest.where(traces.id.in_([group["newest"] for group in groups]))
    for row in store.rows(newest.order_by(traces.ended_at)):
        found[row["session_id"]].opening = row["opening"]
