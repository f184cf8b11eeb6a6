"""The reader's time zone, in which a page gives every time and counts every day."""

from contextlib import suppress
from contextvars import ContextVar
from datetime import date, datetime, timedelta, timezone, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

COOKIE = "wind_zone"  # The script sets it to NAME:MINUTES, the minutes ahead of UTC just now.


class Zone(NamedTuple):
    name: str
    rules: tzinfo | None  # None for this machine's, as `datetime` has it.
    cookie: str  # The script loads the page again if the browser's zone is another.

    def today(self) -> date:
        return datetime.now(self.rules).date()


current: ContextVar[Zone] = ContextVar("zone")  # That of the request in hand.


def of(cookie: str) -> Zone:
    """Return the zone that a browser has named, or else this machine's."""
    name, _, minutes = cookie.rpartition(":")
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        return Zone(name, ZoneInfo(name), cookie)
    with suppress(ValueError, OverflowError):  # A browser can know names that this machine lacks.
        fixed = timezone(timedelta(minutes=int(minutes)))
        return Zone(str(fixed), fixed, cookie)
    now = datetime.now().astimezone()
    ahead = (now.utcoffset() or timedelta()) // timedelta(minutes=1)
    return Zone(abbreviation(now), None, f"{now:%Z}:{ahead}")


def abbreviation(time: datetime) -> str:
    name = f"{time:%Z}"
    return name if name[:1].isalpha() else f"UTC{name}"
