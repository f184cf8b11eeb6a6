"""The usage page: token totals, a chart by day, and a table."""

from collections import Counter
from datetime import date, datetime, timedelta

from starlette.responses import Response

from wind.model.messages import QUARTER_HOUR, Dimension, UsageQuery, UsageRow
from wind.reports.usage import Sum
from wind.search import filters
from wind.store import usage
from wind.web import charts, wording, zones
from wind.web.page_request import MemberRequest
from wind.web.pages import suggestions

GROUPS: dict[str, Dimension] = {
    "model": "model",
    "person": "person",
    "repository": "repository",
    "agent": "agent",
    "session": "session",
}
MEASURES = {
    "total": "All tokens",
    "input": "Input",
    "output": "Output",
    "cache_write": "Cache write",
    "cache_read": "Cache read",
}
PERIODS = {"7": "7 days", "30": "30 days", "90": "90 days", "all": "All time"}
SERIES = 5  # Chart series of their own; the rest share one more.
TABLE_ROWS = 100
_LAST_QUARTER_HOUR = 2**33 // QUARTER_HOUR


def page(visit: MemberRequest) -> Response:
    by = GROUPS.get(visit.asked("by"), "model")
    measure = visit.asked("measure") if visit.asked("measure") in MEASURES else "total"
    wanted, period = visit.filters(), None
    if not (wanted.since or wanted.until):
        period = visit.asked("days") if visit.asked("days") in PERIODS else "30"
    if period and period != "all":
        first = visit.zone.today() - timedelta(int(period) - 1)
        wanted.since = filters.moment(str(first), zone=visit.zone.rules)
    rows = usage.add_up(visit.store, visit.caller, UsageQuery(["day", by], wanted))

    total, sums = Sum(), dict[object, Sum]()
    for row in rows:
        keys = {name: str(value or "") for name, value in row.keys.items() if name != "day"}
        sums.setdefault(row.keys[by], Sum({**keys})).add(row)
        total.add(row)
    ranked = sorted(sums, key=lambda key: -amount(sums[key], measure))
    series = {key: min(place, SERIES) for place, key in enumerate(ranked)}
    daily = Counter[tuple[date, int]]()
    for row in rows:
        daily[_day(row), series[row.keys[by]]] += amount(row, measure)
    return visit.show(
        "usage.html",
        by=by,
        measure=measure,
        period=period,
        total=total,
        sums=[sums[key] for key in ranked[:TABLE_ROWS]],
        left_out=max(len(ranked) - TABLE_ROWS, 0),
        chart=_chart(daily, wanted.since if period else None) if daily else None,
        amount=amount,
        known=suggestions.of(visit),
        GROUPS=GROUPS,
        MEASURES=MEASURES,
        PERIODS=PERIODS,
        SERIES=SERIES,
    )


def amount(used: Sum | UsageRow, measure: str) -> int:
    tokens = used.tokens
    return wording.total(tokens) if measure == "total" else getattr(tokens, measure) or 0


def _chart(daily: Counter[tuple[date, int]], until_today_from: str | None) -> charts.Chart:
    days = [day for day, _ in daily]
    if start := wording.moment(until_today_from):
        return charts.stacked(daily, start.date(), zones.current.get().today())
    return charts.stacked(daily, min(days), max(days))


def _day(row: UsageRow) -> date:
    """Return a row's day in the reader's time zone, clamped since a client can send any time."""
    quarter = min(max(int(row.keys["day"] or 0), 0), _LAST_QUARTER_HOUR)
    return datetime.fromtimestamp(quarter * QUARTER_HOUR, zones.current.get().rules).date()
