"""Tokens, added up from the responses of the traces that the caller may see."""

from datetime import datetime
from typing import Any

from peewee import Case, Select, fn

from wind.model.messages import QUARTER_HOUR, Dimension, UsageQuery, UsageRow
from wind.model.records import Tokens
from wind.store import filtering
from wind.store.access import LOCAL_PERSON, Caller, readable
from wind.store.database import Store
from wind.store.schema import projects, responses, sessions, traces, users
from wind.util.errors import Refused

_PERSON = Case(None, [(users.id == LOCAL_PERSON.id, fn.NULLIF(traces.person, ""))], users.email)
_KEYS: dict[Dimension, dict[str, Any]] = {
    "model": {"model": responses.model},
    "person": {"person": _PERSON},
    "repository": {"repository": projects.name},
    "session": {"session": sessions.uid, "title": sessions.title},
    "outcome": {"outcome": sessions.outcome},
    "agent": {"agent": traces.harness},
    "day": {"day": responses.time / QUARTER_HOUR},
    "billing": {"connection": traces.connection, "api_key_present": traces.api_key_present},
}


def add_up(store: Store, caller: Caller, query: UsageQuery) -> list[UsageRow]:
    keys = {name: column for dimension in query.by for name, column in _KEYS[dimension].items()}
    counts = Tokens.__struct_fields__
    # A response that several traces carry is counted under the first of them to have arrived.
    carried = (
        responses.select(
            responses.by_subagent,
            *(getattr(responses, name) for name in counts),
            *(column.alias(name) for name, column in keys.items()),
        )
        .join(traces, on=traces.id == responses.trace_id)
        .join(sessions, on=sessions.id == traces.session_id)
        .join(projects, on=projects.id == sessions.project_id)
        .join(users, on=users.id == traces.owner_id)
        .where(readable(caller, traces), *_conditions(store, caller, query))
    )
    once = store.engine.first_of_each(carried, responses.key, responses.trace_id).alias("once")
    groups = [getattr(once.c, name) for name in (*keys, "by_subagent")]
    sums = [fn.SUM(getattr(once.c, name)).alias(name) for name in counts]
    tallies = (
        fn.COUNT(1).alias("responses"),
        fn.COUNT(fn.COALESCE(once.c.input, once.c.output)).alias("known"),
    )
    rows = store.rows(Select([once], [*groups, *sums, *tallies]).group_by(*groups))
    return [
        UsageRow(
            {name: int(x) if isinstance(x := row[name], bool) else x for name in keys},
            bool(row["by_subagent"]),
            Tokens(*(None if row[name] is None else int(row[name]) for name in counts)),
            row["responses"],
            row["responses"] - row["known"],
        )
        for row in rows
    ]


def _conditions(store: Store, caller: Caller, query: UsageQuery) -> list[Any]:
    filters = query.filters
    conditions = filtering.conditions(store, caller, filters, traces, responses.model)
    if filters.since:
        conditions.append(responses.time >= _seconds(filters.since))
    if filters.until:
        conditions.append(responses.time < _seconds(filters.until))
    if query.traces is not None:
        conditions.append(traces.uid.in_(query.traces))
    return conditions


def _seconds(time: str) -> int:
    try:
        return int(datetime.fromisoformat(time).timestamp())
    except (ValueError, OverflowError):
        raise Refused("a time must be in RFC 3339", hint="see docs/api.md") from None
