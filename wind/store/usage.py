"""Tokens and their cost, added up from the responses of the traces that the caller may see.

Nearly all come from the running totals. Single responses are read only where those cannot tell.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import reduce
from itertools import chain
from operator import add, or_
from typing import TYPE_CHECKING, Any

from peewee import SQL, Case, Select, fn

from wind.model.messages import DAY, QUARTER_HOUR, Amount, Cost, Dimension, UsageQuery, UsageRow
from wind.model.records import Tokens
from wind.store import filtering, usage_totals
from wind.store import rates as rate_store
from wind.store.access import LOCAL_PERSON, Caller, readable
from wind.store.database import Row, Store
from wind.store.schema import contested_responses, projects, responses, sessions, traces, users
from wind.store.schema import usage_totals as totals
from wind.store.usage_totals import EVERY_MEMBER, GROUPS, SPANS, SUMS, Detail
from wind.util.errors import Refused

if TYPE_CHECKING:
    from wind.model.rates import Rates

_PRICED_BY = ("model", "service_tier", "speed", "harness", "connection", "api_key_present")
_PREFER_A_KEY = ("claude-code",)  # These agents bill a key that is set, even with a subscription.
_COUNTS = Tokens.__struct_fields__
_FOREVER = SPANS[0] * 2**20  # Further from 1970 than any date.
_TABLES = {"responses": responses, "traces": traces, "sessions": sessions}
_NEEDS: dict[Dimension, Detail] = {
    "session": Detail.TRACE,
    "person": Detail.PERSON,
    "repository": Detail.PERSON,
}


def add_up(store: Store, caller: Caller, query: UsageQuery) -> list[UsageRow]:
    rates = rate_store.of(store, caller)
    days = _day_lengths(query)
    rows: dict[tuple[object, ...], UsageRow] = {}
    for names, found in _sums(store, caller, query, rates):
        keys = {name: int(x) if isinstance(x := found[name], bool) else x for name in names}
        place = (*keys.values(), found["by_subagent"], *((found["time"] + x) // y for x, y in days))
        keys |= {"day": found["time"] // QUARTER_HOUR} if days else {}
        row = rows.setdefault(place, UsageRow(keys, bool(found["by_subagent"]), Tokens(), 0, 0))
        tokens = Tokens(*(None if found[name] is None else int(found[name]) for name in _COUNTS))
        row.tokens += tokens
        row.responses += int(found["responses"])
        row.unknown += int(found["unknown"])
        if rates:
            cost = _cost(rates, found, tokens)
            row.cost = row.cost + cost if row.cost else cost
    return list(rows.values())


def _sums(
    store: Store, caller: Caller, query: UsageQuery, rates: "Rates | None"
) -> Iterator[tuple[Iterable[str], Row]]:
    """Yield the keys' names with each sum. With rates, all that a sum holds has one price."""
    _catch_up(store)
    changes = rates.changes() if rates else []
    used = reduce(add, _parts(store, caller, query, by_day=bool(changes))).alias(
        "used"
    )  # UNION ALL.
    keys, joined = _keys(used, query.by)
    named = keys | {
        name: getattr(used.c, name) for name in ("by_subagent", *(_PRICED_BY if rates else ()))
    }
    # SQL's division rounds towards zero, so the times are made positive.
    periods = [(used.c.time + (_FOREVER + x)) / length for x, length in _day_lengths(query)]
    periods += [Case(None, [(used.c.time < x, x) for x in changes])] if changes else []
    has_none = fn.COALESCE(used.c.input, used.c.output).is_null()
    summed = joined.select(
        *(column.alias(name) for name, column in named.items()),
        *(fn.SUM(getattr(used.c, name)).alias(name) for name in SUMS),
        fn.SUM(Case(None, [(has_none, used.c.responses)], 0)).alias("unknown"),
        fn.MIN(used.c.time).alias("time"),
    )
    return ((keys, row) for row in store.rows(summed.group_by(*named.values(), *periods)))


def _catch_up(store: Store) -> None:
    """Apply the changes that a transaction left listed while another was updating the totals."""
    with store.engine.connected():
        if usage_totals.is_behind(store.engine):
            with store.writing(usage_totals.SCOPE):
                pass


def _cost(rates: "Rates", row: Row, tokens: Tokens) -> Cost:
    from wind.model.rates import Service

    service = Service.of(row["model"], row["service_tier"], row["speed"])
    known, without_rate = rates.price(service, row["time"], tokens)
    amount = Amount(known, partial=bool(without_rate or row["unknown"]))
    uses_key = row["api_key_present"] and row["harness"] in _PREFER_A_KEY
    if row["connection"] == "subscription" and not uses_key:
        return Cost(rates.currency, Amount(), amount, without_rate)
    return Cost(rates.currency, amount, Amount(), without_rate)


def _keys(used: Any, by: Sequence[Dimension]) -> tuple[dict[str, Any], Any]:
    """Return the columns of every dimension but the day, and a query that has their tables."""
    is_local = users.id == SQL(str(LOCAL_PERSON.id))  # A parameter could not be grouped by.
    person = Case(None, [(is_local, fn.NULLIF(used.c.person, SQL("''")))], users.email)
    columns: dict[Dimension, dict[str, Any]] = {
        "model": {"model": used.c.model},
        "person": {"person": person},
        "repository": {"repository": projects.name},
        "session": {"session": sessions.uid, "title": sessions.title},
        "outcome": {"outcome": used.c.outcome},
        "agent": {"agent": used.c.harness},
        "billing": {"connection": used.c.connection, "api_key_present": used.c.api_key_present},
        "day": {},
    }
    query = Select([used])
    for dimension, table, row in (
        ("person", users, used.c.owner_id),
        ("repository", projects, used.c.project_id),
        ("session", sessions, used.c.session_id),
    ):
        query = query.join(table, on=table.id == row) if dimension in by else query
    return {name: column for one in by for name, column in columns[one].items()}, query


def _day_lengths(query: UsageQuery) -> list[tuple[int, int]]:
    """List the offset and length of the periods that no row may reach across."""
    if "day" not in query.by:
        return []
    return [(x, DAY) for x in query.utc_offsets or ()] or [(0, QUARTER_HOUR)]


def _parts(store: Store, caller: Caller, query: UsageQuery, *, by_day: bool) -> Iterator[Any]:
    """Yield queries with the columns of a total, which hold each response once between them."""
    filters = query.filters
    since, until = _seconds(filters.since, -_FOREVER), _seconds(filters.until, _FOREVER)
    wanted = filtering.conditions(store, caller, filters, traces, responses.model)
    wanted += [readable(caller, traces)]
    if query.traces is not None:
        yield _responses(store, [*wanted, traces.uid.in_(query.traces)], since, until)
        return
    contested = contested_responses.select(contested_responses.key)
    yield _responses(store, [*wanted, responses.key.in_(contested)], since, until)
    whole = []
    for span, start, end in _cover(since, until, _spans(query, by_day=by_day)):
        if span:
            whole.append(_totals_at(caller, _detail(query), span, start, end))
            continue
        active = _totals_at(caller, Detail.TRACE, QUARTER_HOUR, start - start % QUARTER_HOUR, end)
        theirs = responses.trace_id.in_(totals.select(totals.trace_id).where(active))
        settled = ~fn.EXISTS(contested.where(contested_responses.key == responses.key))
        yield _responses(store, [*wanted, theirs, settled], start, end)
    if whole:
        matching = filtering.conditions(store, caller, filters, totals, totals.model, totals)
        columns = (getattr(totals, name) for name in ("time", *GROUPS, *SUMS))
        yield totals.select(*columns).where(reduce(or_, whole), *matching)


def _responses(store: Store, conditions: list[Any], start: int, end: int) -> Any:
    """Select responses. One that several traces carry is under the first of them to have come."""
    columns = {"time": responses.time}
    columns |= {name: getattr(_TABLES[table], name) for name, table in GROUPS.items()}
    columns |= {"responses": SQL("1"), **{name: getattr(responses, name) for name in _COUNTS}}
    carried = (
        responses.select(*(column.alias(name) for name, column in columns.items()))
        .join(traces, on=traces.id == responses.trace_id)
        .join(sessions, on=sessions.id == traces.session_id)
        .where(responses.time >= start, responses.time < end, *conditions)
    )
    once = store.engine.first_of_each(carried, responses.key, responses.trace_id).alias("once")
    return Select([once], [getattr(once.c, name) for name in columns])


def _totals_at(caller: Caller, detail: Detail, span: int, start: int, end: int) -> Any:
    readers = [EVERY_MEMBER] if caller.shared_only else [EVERY_MEMBER, caller.id]
    theirs = (totals.organization_id == caller.organization_id) & totals.reader_id.in_(readers)
    level = (totals.detail == detail.value) & (totals.span == span)
    return theirs & level & (totals.time >= start) & (totals.time < end)


def _detail(query: UsageQuery) -> Detail:
    """Choose the coarsest totals that can answer."""
    filters = query.filters
    needed = [_NEEDS.get(dimension, Detail.ORGANIZATION) for dimension in query.by]
    return min(
        [*needed, Detail.PERSON if filters.person or filters.repository else Detail.ORGANIZATION]
    )


def _spans(query: UsageQuery, *, by_day: bool) -> Sequence[int]:
    """List the spans that never reach across two sums, longest first. Rates change `by_day`."""
    if _detail(query) is Detail.TRACE:
        return [QUARTER_HOUR]
    cuts = [*chain(*_day_lengths(query)), *[DAY] * by_day]
    return [span for span in SPANS if not any(cut % span for cut in cuts)]


def _cover(start: int, end: int, spans: Sequence[int]) -> Iterator[tuple[int | None, int, int]]:
    """Split a period into runs of whole spans, the longest that fit. What is left has no span."""
    if start >= end:
        return
    if not spans:
        yield None, start, end
        return
    span, *shorter = spans
    first, last = start + -start % span, end - end % span
    if first >= last:
        yield from _cover(start, end, shorter)
        return
    yield from _cover(start, first, shorter)
    yield span, first, last
    yield from _cover(last, end, shorter)


def _seconds(time: str | None, otherwise: int) -> int:
    try:
        return int(datetime.fromisoformat(time).timestamp()) if time else otherwise
    except (ValueError, OverflowError):
        raise Refused("a time must be in RFC 3339", hint="see docs/api.md") from None
