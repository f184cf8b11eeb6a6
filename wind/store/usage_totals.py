"""Keeps `usage_totals` equal to the sums of `responses`, at a cost that follows the rows changed.

Triggers list every changed response, trace and session in `usage_changes`. Before a transaction
commits, the quarter hours of the traces concerned are counted again, and the difference is added
to each coarser total. One transaction at a time does so; the others leave their changes listed.

A response that several traces carry is counted under the first. If those traces differ in who may
read them or in which filters they match, the first depends on the question. Such a response is in
`contested_responses` and in no total.
"""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import Any, NamedTuple

import msgspec

from wind.model.messages import DAY, QUARTER_HOUR
from wind.store.engines.base import Engine, insert_statement
from wind.store.schema import usage_totals

SCOPE = "usage totals"  # The lock of whoever updates them.
EVERY_MEMBER = -1  # In place of a reader's id. A private total has a row for each of its readers.
SPANS = (32 * DAY, DAY, 3600, QUARTER_HOUR)  # In seconds. Each is a multiple of the next.
CHANGES_AT_ONCE = 5000

# What a total is kept apart by, with the table that each comes from.
GROUPS = {
    "trace_id": "responses",
    "session_id": "traces",
    "owner_id": "traces",
    "person": "traces",
    "project_id": "sessions",
    "outcome": "sessions",
    "harness": "traces",
    "connection": "traces",
    "api_key_present": "traces",
    "model": "responses",
    "service_tier": "responses",
    "speed": "responses",
    "by_subagent": "responses",
}
SUMS = ("responses", "input", "output", "cache_write", "cache_read")


class Detail(IntEnum):
    """How many of the first GROUPS a total leaves out."""

    TRACE = 0  # Kept only by the quarter hour.
    PERSON = 2
    ORGANIZATION = 5


class _Change(NamedTuple):
    """A response's trace, key and time; or else only a session, or only a trace."""

    id: int
    session_id: int
    trace_id: int
    key: int
    time: int


_Quarter = tuple[int, int]  # A trace's row id, and the start of a quarter hour.
_Sums = dict[tuple[Any, ...], list[int | None]]

# These are left joins so that either engine takes the tables in the order written.
_JOINED = """LEFT JOIN traces ON traces.id = responses.trace_id
    LEFT JOIN sessions ON sessions.id = traces.session_id"""
_SESSION_READER = f"""CASE sessions.visibility
    WHEN 'organization' THEN {EVERY_MEMBER} ELSE sessions.owner_id END"""
_FILTERED_BY = (
    _SESSION_READER,
    "responses.time",
    "traces.owner_id",
    "traces.person",
    "sessions.project_id",
    "sessions.outcome",
)
# After a restore or a migration PostgreSQL has no statistics, and would scan tables for each batch.
_FOLLOW_INDEXES = "SET LOCAL join_collapse_limit = 1;" + ";".join(
    f"SET LOCAL enable_{x} = off" for x in ("seqscan", "hashjoin", "mergejoin", "material")
)
_KEY = usage_totals._columns[:6]


def is_behind(engine: Engine) -> bool:
    return bool(_run(engine, "SELECT id FROM usage_changes ORDER BY id LIMIT 1"))


def catch_up(engine: Engine) -> None:
    """Apply the listed changes, unless another transaction is doing so. Call it in one."""
    more, last = is_behind(engine) and engine.try_scope(SCOPE), 0
    if more and engine.dialect == "postgres":
        _run(engine, _FOLLOW_INDEXES)
    while more and (changes := _take_changes(engine, after=last)):
        responses = [x for x in changes if x.key is not None]
        whole = [x for x in changes if x.key is None]
        if responses:
            copies = _settle_contests(engine, {x.key for x in responses})
            copies += [(x.trace_id, x.time) for x in responses]
            _count_again(engine, {(trace, time - time % QUARTER_HOUR) for trace, time in copies})
        if whole:
            _list_responses(engine, whole)
        more, last = bool(whole) or len(changes) == CHANGES_AT_ONCE, changes[-1].id


def _take_changes(engine: Engine, *, after: int) -> list[_Change]:
    """Unlist some changes. `after` spares PostgreSQL a walk over those that it has just deleted."""
    listing = f"SELECT {', '.join(_Change._fields)} FROM usage_changes WHERE id > {after}"
    changes = [_Change(*x) for x in _run(engine, f"{listing} ORDER BY id LIMIT {CHANGES_AT_ONCE}")]
    _run(engine, f"DELETE FROM usage_changes WHERE id IN ({_list(x.id for x in changes)})")
    return changes


def _list_responses(engine: Engine, whole: list[_Change]) -> None:
    """List sessions' and traces' responses. A trigger would miss those yet to be committed."""
    sessions = _list(x.session_id for x in whole)
    traces = [x for [x] in _run(engine, f"SELECT id FROM traces WHERE session_id IN ({sessions})")]
    traces += [x.trace_id for x in whole]
    _run(
        engine,
        f"""INSERT INTO usage_changes (trace_id, key, time)
        SELECT trace_id, key, time FROM responses WHERE trace_id IN ({_list(traces)})""",
    )


def _settle_contests(engine: Engine, keys: set[int]) -> list[tuple[int, int]]:
    """Decide which of these responses are contested. Return the trace and time of each copy."""
    asked = f"key IN ({_list(keys)})"
    differs = " OR ".join(f"MIN({value}) <> MAX({value})" for value in _FILTERED_BY)
    _run(engine, f"DELETE FROM contested_responses WHERE {asked}")
    copies = _run(engine, f"SELECT trace_id, time, key FROM responses WHERE {asked}")
    if len(copies) > len({key for _, _, key in copies}):
        _run(
            engine,
            f"""INSERT INTO contested_responses SELECT key FROM responses {_JOINED} WHERE {asked}
            GROUP BY key HAVING {differs} OR COUNT(1) > COUNT(DISTINCT trace_id)""",
        )
    return [(trace, time) for trace, time, _ in copies]


def _count_again(engine: Engine, quarters: set[_Quarter]) -> None:
    values = ", ".join(f"({trace}, {time}, {time + QUARTER_HOUR})" for trace, time in quarters)
    due = f"(VALUES {values}) AS due"  # Both engines name these column1, column2 and column3.
    differences: _Sums = {}
    for sign, rows in ((-1, _as_kept(engine, due)), (1, _as_counted(engine, due))):
        for row in rows:
            sums = [None if x is None else sign * int(x) for x in row[-len(SUMS) :]]
            # Unknown is not zero, so responses that lack a count have totals of their own.
            _add(differences, (*row[: -len(SUMS)], tuple(x is None for x in sums)), sums)
    totals: _Sums = {}
    for (organization, reader, time, *groups), sums in differences.items():
        for detail in Detail if any(sums) else ():
            kept = (*[None] * detail, *groups[detail:])
            for span in SPANS[-1:] if detail is Detail.TRACE else SPANS:
                _add(
                    totals,
                    (organization, reader, detail.value, span, time - time % span, kept),
                    sums,
                )
    _save(engine, totals)


def _as_kept(engine: Engine, due: str) -> list[tuple[Any, ...]]:
    rows = _run(
        engine,
        f"""SELECT organization_id, reader_id, time, {", ".join([*GROUPS, *SUMS])}
        FROM {due} LEFT JOIN usage_totals ON trace_id = due.column1 AND time = due.column2""",
    )
    return [row for row in rows if row[0] is not None]


def _as_counted(engine: Engine, due: str) -> Iterator[tuple[Any, ...]]:
    """Yield a row like those of `_as_kept` for each response and reader, as in `access.py`."""
    groups = ", ".join(f"{table}.{name}" for name, table in GROUPS.items())
    is_counted = """(SELECT 1 FROM contested_responses WHERE key = responses.key) IS NULL AND
        trace_id = (SELECT MIN(trace_id + 0) FROM responses AS copy WHERE key = responses.key)"""
    for counts, organization, reader, owner, *rest in _run(
        engine,
        f"""SELECT {is_counted}, traces.organization_id, {_SESSION_READER}, traces.owner_id,
            due.column2, {groups}, 1, {", ".join(SUMS[1:])}
        FROM {due} LEFT JOIN responses
            ON trace_id = due.column1 AND time >= due.column2 AND time < due.column3
        {_JOINED}""",
    ):
        if counts:
            for one in {reader} if reader == EVERY_MEMBER else {reader, owner}:
                yield organization, one, *rest


def _add(totals: _Sums, key: tuple[Any, ...], sums: list[int | None]) -> None:
    if held := totals.get(key):
        sums = [None if x is None else x + (y or 0) for x, y in zip(held, sums, strict=True)]
    totals[key] = sums


def _save(engine: Engine, differences: _Sums) -> None:
    """Add these to the totals, and delete the totals that have no response left."""
    import hashlib  # Reading the totals has no time for it.

    rows, fallen = [], []
    for (*place, groups), sums in differences.items():
        # The groups are no key themselves: they can be null, or too long for an index.
        key = (*place, hashlib.blake2b(msgspec.msgpack.encode(groups), digest_size=12).digest())
        rows += [(*key, *groups[:-1], *sums)] if any(sums) else []
        fallen += [key] if (sums[0] or 0) < 0 else []
    mark = engine.database.param
    added = ", ".join(f"{name} = usage_totals.{name} + excluded.{name}" for name in SUMS)
    insert = insert_statement(usage_totals, usage_totals._columns, mark)
    engine.run_for_each(f"{insert} ON CONFLICT ({', '.join(_KEY)}) DO UPDATE SET {added}", rows)
    named = " AND ".join(f"{name} = {mark}" for name in _KEY)
    engine.run_for_each(f"DELETE FROM usage_totals WHERE {named} AND responses = 0", fallen)


def _run(engine: Engine, statement: str) -> list[tuple[Any, ...]]:
    cursor = engine.database.execute_sql(statement)
    return list(cursor.fetchall()) if cursor.description else []


def _list(numbers: Iterable[int | None]) -> str:
    return ", ".join(f"{x:d}" for x in numbers if x is not None) or "NULL"
