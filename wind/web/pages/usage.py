"""The usage page: totals, a chart by day, and tables that lead to sessions and download as CSV."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial

from starlette.responses import Response

from wind.model.messages import Dimension
from wind.reports import figures, usage
from wind.reports.usage import Sum
from wind.search import filters
from wind.store import usage as usage_store
from wind.web import charts
from wind.web.page_request import MemberRequest
from wind.web.pages import suggestions

GROUPS: dict[str, Dimension] = {
    "model": "model",
    "person": "person",
    "repository": "repository",
    "agent": "agent",
    "session": "session",
}
TOKENS = {
    "total": "All tokens",
    "input": "Input",
    "output": "Output",
    "cache_write": "Cache write",
    "cache_read": "Cache read",
}
PERIODS = {"7": "7 days", "30": "30 days", "90": "90 days", "all": "All time"}
FILTERS = ("repository", "person", "agent", "model", "since", "until")
SERIES = 5  # Chart series of their own; the rest share one more.
TABLE_ROWS = 100
COST_UNITS = 10**6  # To a unit of currency, since the chart takes whole numbers.


@dataclass
class _Selection:
    """The period and the filters, which every link and download keeps."""

    visit: MemberRequest

    @property
    def period(self) -> str | None:
        if self.visit.asked("since") or self.visit.asked("until"):
            return None
        return days if (days := self.visit.asked("days")) in PERIODS else "30"

    @property
    def first_day(self) -> date | None:
        """Return the start of a period that ends today."""
        if self.period in (None, "all"):
            return None
        return self.visit.zone.today() - timedelta(int(self.period) - 1)

    def measure(self, by: Sequence[Dimension]) -> tuple[Sum, list[Sum]]:
        visit = self.visit
        wanted, zone = visit.filters(), visit.zone.rules
        if self.first_day:
            wanted.since = filters.moment(str(self.first_day), zone=zone)
        ask = partial(usage_store.add_up, visit.store, visit.caller)
        return usage.measure(ask, by, wanted, zone=zone)

    def link(self, path: str, **changes: object) -> str:
        kept = {name: self.visit.asked(name) for name in FILTERS}
        return self.visit.url(path, **kept | {"since": self.first_day or kept["since"]} | changes)

    def csv(self, *by: str) -> str:
        return self.link("/usage.csv", by=",".join(by), days="all")

    def sessions(self, keys: usage.Keys, days: int = 1) -> str | None:
        """Link to the sessions behind a sum. No filter finds those whose key is unknown."""
        if not all(value for name, value in keys.items() if name != "title"):
            return None
        if "session" in keys:
            return self.visit.url(f"/sessions/{keys['session']}")
        narrowed = {name: str(value)[:500] for name, value in keys.items() if name != "day"}
        if "day" in keys:
            last = date.fromisoformat(str(keys["day"])) + timedelta(days - 1)
            narrowed |= {"since": str(keys["day"]), "until": str(last)}
        return self.link("/", **narrowed)


def page(visit: MemberRequest) -> Response:
    chosen, by = _Selection(visit), GROUPS.get(visit.asked("by"), "model")
    total, rows = chosen.measure(["day", by])
    measures = {"cost": f"Cost ({total.cost.currency})", **TOKENS} if total.cost else TOKENS
    measure = visit.asked("measure") if visit.asked("measure") in measures else "total"
    names = [name for name in rows[0].keys if name != "day"] if rows else []
    ranked = sorted(usage.grouped(rows, names), key=lambda one: -amount(one, measure))
    series = {one.keys[by]: min(place, SERIES) for place, one in enumerate(ranked)}
    daily = Counter[tuple[date, int]]()
    for row in rows:
        daily[date.fromisoformat(str(row.keys["day"])), series[row.keys[by]]] += amount(
            row, measure
        )
    start = (visit.page_number - 1) * TABLE_ROWS
    return visit.show(
        "usage.html",
        by=by,
        measure=measure,
        measures=measures,
        chosen=chosen,
        total=total,
        ranked=ranked,
        start=start,
        shown=ranked[start : start + TABLE_ROWS],
        days=usage.grouped(rows, ["day"])[::-1],
        chart=_chart(daily, chosen) if daily else None,
        amount=amount,
        known=suggestions.of(visit),
        GROUPS=GROUPS,
        PERIODS=PERIODS,
        SERIES=SERIES,
        COST_UNITS=COST_UNITS,
    )


def download(visit: MemberRequest) -> Response:
    known: dict[str, Dimension] = {**GROUPS, "day": "day"}
    by = [known[name] for name in dict.fromkeys(visit.asked("by").split(",")) if name in known]
    by = by or ["model"]
    text = figures.as_csv(_Selection(visit).measure(by)[1], by)
    headers = {"Content-Disposition": f'attachment; filename="usage-by-{"-".join(by)}.csv"'}
    return Response(text.encode(errors="replace"), headers=headers, media_type="text/csv")


def amount(used: Sum, measure: str) -> int:
    if measure == "cost":
        return round(used.cost.billed.known * COST_UNITS) if used.cost else 0
    return used.size if measure == "total" else getattr(used.tokens, measure) or 0


def _chart(daily: Counter[tuple[date, int]], chosen: _Selection) -> charts.Chart:
    if chosen.first_day:
        return charts.stacked(daily, chosen.first_day, chosen.visit.zone.today())
    days = [day for day, _ in daily]
    return charts.stacked(daily, min(days), max(days))
