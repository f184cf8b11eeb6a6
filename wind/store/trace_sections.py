"""The sections of long traces, so that a page or a new turn reads only the one that it is in."""

from typing import Any

import msgspec

from wind.agents import sections as finding
from wind.agents.base import Agent
from wind.agents.sections import Section, TurnNumbers
from wind.model.bundle import Bundle
from wind.store.database import Store
from wind.store.schema import sections
from wind.util import log


def find(agent: Agent, bundle: Bundle, last: Section | None, turns: TurnNumbers) -> list[Section]:
    """Find the sections after `last`, or after the first, which is not stored."""

    def following() -> list[Section]:
        start = last or finding.first(agent, bundle)
        return finding.following(agent, bundle, start, turns) if start else []

    is_long = max(bundle.sizes.values(), default=0) > finding.SECTION_BYTES
    return (is_long and log.best_effort("sections", following)) or []


def add(store: Store, trace_row: int, found: list[Section]) -> None:
    rows = [(trace_row, x.offset, x.earlier_turns, msgspec.msgpack.encode(x)) for x in found]
    store.insert_all(sections, rows)


def last(
    store: Store, trace_row: int, count: int, *, up_to_turn: int | None = None
) -> list[Section]:
    """List the last sections, or the last that begin no later than that turn; the latest first."""
    which = [] if up_to_turn is None else [sections.earlier_turns < up_to_turn]
    return _fetch(store, trace_row, which, sections.start.desc(), count)


def after(store: Store, trace_row: int, offset: int) -> Section | None:
    return next(iter(_fetch(store, trace_row, [sections.start > offset], sections.start, 1)), None)


def _fetch(store: Store, trace_row: int, which: list[Any], order: Any, count: int) -> list[Section]:
    query = sections.select(sections.packed).where(sections.trace_id == trace_row, *which)
    rows = store.rows(query.order_by(order).limit(count))
    return [msgspec.msgpack.decode(row["packed"], type=Section) for row in rows]
