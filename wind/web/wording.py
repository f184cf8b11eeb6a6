"""Numbers, times and names as the pages spell them. Each function is a template filter."""

from datetime import UTC, date, datetime
from functools import cache

from wind.agents import registry
from wind.model.records import Tokens
from wind.reports import figures
from wind.web import zones


def number(count: int | None) -> str:
    return "—" if count is None else f"{count:,}"


def compact(count: float | None) -> str:
    if count is None:
        return "—"
    for size, unit in ((10**12, "T"), (10**9, "B"), (10**6, "M"), (10**3, "k")):
        if count >= size * 0.9995:
            return f"{min(count, 999 * 10**12) / size:.3g}{unit}"
    return f"{count:,.0f}" if count >= 0 else "—"


def plural(count: int, noun: str, nouns: str = "") -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def total(tokens: Tokens) -> int:
    return sum(getattr(tokens, name) or 0 for name in Tokens.__struct_fields__)


def duration(milliseconds: int) -> str:
    if milliseconds < 1000:
        return f"{milliseconds} ms"
    minutes, seconds = divmod(milliseconds // 1000, 60)
    if minutes >= 60:
        return f"{minutes // 60:,} h {minutes % 60} min"
    return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"


def moment(text: str | None) -> datetime | None:
    try:
        return datetime.fromisoformat(text or "").astimezone(zones.current.get().rules)
    except (ValueError, OverflowError, OSError):
        return None


def clock(time: datetime) -> str:
    return f"{time.day} {time:%b %Y, %H:%M} {zones.abbreviation(time)}"


def day(text: str) -> str:
    when = date.fromisoformat(text)
    return f"{when:%a} {when.day} {when:%b %Y}"


def ago(time: datetime) -> str:
    seconds = int((datetime.now(UTC) - time).total_seconds())
    if not -60 < seconds < 14 * 86400:
        return f"{time.day} {time:%b %Y}"
    if seconds >= 86400:
        return f"{plural(seconds // 86400, 'day')} ago"
    if seconds >= 3600:
        return f"{seconds // 3600} h ago"
    return f"{seconds // 60} min ago" if seconds >= 60 else "just now"


def days_ago(utc_day: str) -> str:
    """Give a UTC date as an age, which is true in every zone."""
    days = (datetime.now(UTC).date() - date.fromisoformat(utc_day)).days
    return f"about {plural(days, 'day')} ago" if days > 0 else "within a day"


def sentence(text: str) -> str:
    """Capitalize an error's text, which is written to follow `error:`."""
    return text if text.startswith("wind") else text[:1].upper() + text[1:]


def agent(harness: str) -> str:
    return agents().get(harness, harness)


@cache
def agents() -> dict[str, str]:
    return {one.harness: one.title for one in registry.every()}


FILTERS = (
    number,
    compact,
    plural,
    total,
    duration,
    moment,
    clock,
    day,
    ago,
    days_ago,
    sentence,
    agent,
    figures.cost_headings,
    figures.cost_in_words,
    figures.rounded,
    figures.unpriced,
)
