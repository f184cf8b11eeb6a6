"""The lists that the web pages show, within what the caller may see."""

from typing import Any

import msgspec
from msgspec import Struct
from peewee import fn

from wind.model.messages import Filters
from wind.model.records import SessionInfo
from wind.store import filtering
from wind.store import sessions as session_store
from wind.store.access import Caller, listed_for, readable
from wind.store.database import Store
from wind.store.schema import redactions, searching_turns, sessions, traces, users


class Activity(Struct):
    session: SessionInfo
    time: str  # Of its last trace, or else of its creation.
    traces: int = 0
    turns: int = 0
    harnesses: list[str] = []
    opening: str = ""  # The first prompt of its last trace.


class Removed(Struct):
    """A count of the redacted secrets of one kind."""

    kind: str
    secrets: int
    traces: int
    time: str


class Exposure(Struct):
    """A trace that had secrets of one kind."""

    trace: str
    session: SessionInfo
    opening: str
    owner: str
    secrets: int
    time: str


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


def secrets_by_kind(store: Store, caller: Caller) -> list[Removed]:
    total = fn.SUM(redactions.count)
    query = (
        redactions.select(
            redactions.kind,
            total.alias("secrets"),
            fn.COUNT(1).alias("traces"),
            fn.MAX(traces.ended_at).alias("time"),
        )
        .join(traces, on=traces.id == redactions.trace_id)
        .join(sessions, on=sessions.id == traces.session_id)
        .where(readable(caller, traces))
        .group_by(redactions.kind)
        .order_by(total.desc(), redactions.kind)
    )
    rows = store.rows(query.limit(500))
    return [Removed(x["kind"], int(x["secrets"]), x["traces"], x["time"]) for x in rows]


def exposures(
    store: Store, caller: Caller, kind: str, *, limit: int, offset: int
) -> list[Exposure]:
    columns = (traces.uid, traces.opening, traces.ended_at, users.email, redactions.count)
    query = (
        session_store.select(readable(caller, traces), *columns)
        .join(traces, on=traces.session_id == sessions.id)
        .join(users, on=users.id == traces.owner_id)
        .join(redactions, on=redactions.trace_id == traces.id)
        .where(redactions.kind == kind)
        .order_by(traces.ended_at.desc(), traces.id.desc())
    )
    return [
        Exposure(
            x["uid"], session_store.info(x), x["opening"], x["email"], x["count"], x["ended_at"]
        )
        for x in store.rows(query.limit(limit).offset(offset))
    ]


def searching_turn_ids(store: Store, caller: Caller, *, limit: int, offset: int) -> list[str]:
    """List the ids of the turns that searched, newest first."""
    query = (
        searching_turns.select(searching_turns.uid)
        .join(sessions, on=sessions.id == searching_turns.session_id)
        .where(readable(caller, searching_turns))
        .order_by(searching_turns.id.desc())
    )
    return [row["uid"] for row in store.rows(query.limit(limit).offset(offset))]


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
