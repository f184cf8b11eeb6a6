"""The rate limiter: how much one member, and everyone together, may ask of one replica."""

import math
import os
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from wind.store.access import Caller
from wind.util.errors import Busy, WindError

REQUESTS_A_MINUTE = 1200
UPLOADS_OF_A_MEMBER = 16
UPLOADS_OF_AN_ORGANIZATION = 128
UPLOADS = 192


class RateLimiter:
    def __init__(self) -> None:
        self._interval = 60 / setting("WIND_RATE_LIMIT", REQUESTS_A_MINUTE)
        self._paid_off: dict[int, float] = {}  # When each member's quota is full again.
        self._uploads: Counter[tuple[str, int]] = Counter()
        self._lock = threading.Lock()

    def admit(self, caller: Caller) -> None:
        """Count a request, or raise Busy. A minute's quota may go at once, and refills evenly."""
        with self._lock:
            now = time.monotonic()
            owed = max(self._paid_off.get(caller.id, now) - now, 0) + self._interval
            if owed > 60:
                raise Busy("you have made too many requests", seconds=math.ceil(owed - 60))
            self._paid_off[caller.id] = now + owed

    @contextmanager
    def uploading(self, caller: Caller) -> Iterator[None]:
        limits = {
            ("member", caller.id): UPLOADS_OF_A_MEMBER,
            ("organization", caller.organization_id): UPLOADS_OF_AN_ORGANIZATION,
            ("everyone", 0): UPLOADS,
        }
        if any(self._uploads[group] >= most for group, most in limits.items()):
            raise Busy("too many uploads are under way", seconds=1)
        self._uploads.update(limits.keys())
        try:
            yield
        finally:
            self._uploads.subtract(limits.keys())


def setting(name: str, default: int) -> int:
    typed = os.environ.get(name, "").strip() or str(default)
    if not (typed.isascii() and typed.isdigit() and 0 < len(typed.lstrip("0")) < 10):
        raise WindError(f"{name} must be a whole number above 0", hint=f"its default is {default}")
    return int(typed)
