"""Search filters as people and agents type them."""

import re
from datetime import UTC, datetime, timedelta, tzinfo

from wind.model.records import rfc3339
from wind.util.errors import WindError

_UNITS = {"h": "hours", "d": "days", "w": "weeks"}


def moment(
    typed: str | None, *, end_of_day: bool = False, zone: tzinfo | None = None
) -> str | None:
    """Parse a date or time, in `zone` or local unless it names its own, or an age such as 3d."""
    if typed is None:
        return None
    try:
        if age := re.fullmatch(r"(\d+)([hdw])", typed):
            return rfc3339(datetime.now(UTC) - timedelta(**{_UNITS[age[2]]: int(age[1])}))
        is_day = re.fullmatch(r"\d{4}-?\d\d-?\d\d", typed)
        time = datetime.fromisoformat(typed) + timedelta(bool(is_day and end_of_day))
        return rfc3339(time.replace(tzinfo=time.tzinfo or zone))
    except (ValueError, OverflowError):
        raise WindError(
            f"{typed!r} is not a date",
            hint="give one like 2026-03-14 or 2026-03-14T09:30, or an age like 12h, 3d or 2w",
        ) from None
