"""Adds up usage by the person's own days, with subagents included and shown apart."""

import time
from collections.abc import Callable, Sequence
from datetime import datetime

from msgspec import Struct, field

from wind.model.messages import DAY, QUARTER_HOUR, Dimension, Filters, UsageQuery, UsageRow
from wind.model.records import Tokens

COUNTS = Tokens.__struct_fields__

Keys = dict[str, str | bool | None]


class Sum(Struct):
    keys: Keys = field(default_factory=dict)
    tokens: Tokens = field(default_factory=Tokens)  # The subagents' included.
    subagents: Tokens = field(default_factory=Tokens)
    responses: int = 0
    unknown: int = 0

    def add(self, row: UsageRow) -> None:
        self.responses += row.responses
        self.unknown += row.unknown
        for tokens in [self.tokens, self.subagents] if row.by_subagent else [self.tokens]:
            for name in COUNTS:
                if (count := getattr(row.tokens, name)) is not None:
                    setattr(tokens, name, (getattr(tokens, name) or 0) + count)


def measure(
    ask: Callable[[UsageQuery], list[UsageRow]],
    by: Sequence[Dimension],
    filters: Filters,
    traces: list[str] | None = None,
) -> tuple[Sum, list[Sum]]:
    """Return the total usage and its rows: days in order, and otherwise the largest first."""
    offsets = _utc_offsets() if "day" in by else None
    rows = ask(UsageQuery(list(dict.fromkeys(by)), filters, traces, offsets))
    total, sums = Sum(), dict[tuple[object, ...], Sum]()
    for row in rows:
        keys = {name: _shown(name, value) for name, value in row.keys.items()}
        sums.setdefault(tuple(keys.values()), Sum(keys)).add(row)
        total.add(row)
    if not rows:  # No response is known to have used nothing.
        total.tokens = Tokens(0, 0, 0, 0)
    return total, sorted(sums.values(), key=_order)


def _utc_offsets() -> list[int]:
    """List the offsets that the person's time zone has had."""
    times = range(0, int(time.time()) + 365 * DAY, 28 * DAY)
    return sorted({time.localtime(x).tm_gmtoff // QUARTER_HOUR * QUARTER_HOUR for x in times})


def _shown(name: str, value: str | int | None) -> str | bool | None:
    if isinstance(value, int):
        return (
            f"{datetime.fromtimestamp(value * QUARTER_HOUR):%F}" if name == "day" else bool(value)
        )
    return value


def _order(one: Sum) -> tuple[object, ...]:
    size = sum(getattr(one.tokens, name) or 0 for name in COUNTS)
    return one.keys.get("day", ""), -size, str(one.keys)
