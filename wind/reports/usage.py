"""Adds up usage by the person's own days, with subagents included and shown apart."""

import time
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime, timedelta, tzinfo

from msgspec import Struct, field

from wind.model.messages import DAY, QUARTER_HOUR, Cost, Dimension, Filters, UsageQuery, UsageRow
from wind.model.records import Tokens

COUNTS = Tokens.__struct_fields__
_LAST_TIME = 2**33  # A client can send any time, and not every one has a date.

Keys = dict[str, str | bool | None]


class Sum(Struct):
    keys: Keys = field(default_factory=dict)
    tokens: Tokens = field(default_factory=Tokens)  # The subagents' included.
    subagents: Tokens = field(default_factory=Tokens)
    responses: int = 0
    unknown: int = 0
    cost: Cost | None = None  # None where no rates are set.

    def add(self, other: "Sum") -> None:
        self.tokens += other.tokens
        self.subagents += other.subagents
        self.responses += other.responses
        self.unknown += other.unknown
        self.cost = self.cost + other.cost if self.cost and other.cost else other.cost or self.cost

    @property
    def size(self) -> int:
        return sum(getattr(self.tokens, name) or 0 for name in COUNTS)


def measure(
    ask: Callable[[UsageQuery], list[UsageRow]],
    by: Sequence[Dimension],
    filters: Filters,
    traces: list[str] | None = None,
    zone: tzinfo | None = None,
) -> tuple[Sum, list[Sum]]:
    """Return the total usage and its rows. Days are those of `zone`, or else of this machine."""
    offsets = _utc_offsets(zone) if "day" in by else None
    rows = [
        Sum(
            {name: _shown(name, value, zone) for name, value in row.keys.items()},
            row.tokens,
            row.tokens if row.by_subagent else Tokens(),
            row.responses,
            row.unknown,
            row.cost,
        )
        for row in ask(UsageQuery(list(dict.fromkeys(by)), filters, traces, offsets))
    ]
    if not rows:  # No response is known to have used nothing.
        return Sum(tokens=Tokens(0, 0, 0, 0)), []
    sums = grouped(rows, list(rows[0].keys))
    return grouped(sums, [])[0], sums


def of_traces(ask: Callable[[UsageQuery], list[UsageRow]], traces: list[str]) -> Sum:
    return measure(ask, [], Filters(), traces)[0]


def grouped(rows: Iterable[Sum], names: Sequence[str]) -> list[Sum]:
    """Add up the rows that agree in these keys: days in order, and otherwise the largest first."""
    sums: dict[tuple[object, ...], Sum] = {}
    for row in rows:
        keys = {name: row.keys[name] for name in names}
        sums.setdefault(tuple(keys.values()), Sum(keys)).add(row)
    return sorted(sums.values(), key=lambda x: (x.keys.get("day", ""), -x.size, str(x.keys)))


def _utc_offsets(zone: tzinfo | None) -> list[int]:
    """List the offsets that a time zone has had."""
    times = range(0, int(time.time()) + 365 * DAY, 56 * DAY)
    found = {datetime.fromtimestamp(x, UTC).astimezone(zone).utcoffset() for x in times}
    return sorted({x // timedelta(minutes=15) * QUARTER_HOUR for x in found if x is not None})


def _shown(name: str, value: str | int | None, zone: tzinfo | None) -> str | bool | None:
    if not isinstance(value, int):
        return value
    if name == "day":
        seconds = min(max(value * QUARTER_HOUR, 0), _LAST_TIME)
        return datetime.fromtimestamp(seconds, zone).date().isoformat()
    return bool(value)
