"""A server's Retry-After, which all of this person's wind processes then obey."""

import math
import os
import random
import time
from contextlib import suppress

from wind.model.messages import hashed
from wind.util import files, paths
from wind.util.errors import Busy

LONGEST_SECONDS = 3600


class Pause:
    """A pause in requests, whose end is stored as the modification time of an empty file."""

    def __init__(self, url: str, token: str) -> None:
        self._url, self._until = url, 0.0
        self._path = paths.cache() / "pauses" / hashed(f"{url} {token}")[:16]

    def begin(self, retry_after: str) -> bool:
        """Start a pause. Return False if `retry_after` is neither seconds nor a date."""
        from email.utils import parsedate_to_datetime

        try:
            if retry_after.isdigit():
                seconds = float(retry_after)
            else:
                seconds = parsedate_to_datetime(retry_after).timestamp() - time.time()
        except (ValueError, OverflowError):
            return False
        self._until = time.time() + min(max(seconds, 1), LONGEST_SECONDS)
        with suppress(OSError):
            files.append(self._path, b"")
            os.utime(self._path, (self._until, self._until))
        return True

    def wait(self, deadline: float) -> None:
        """Sleep until the pause ends, or raise at once if that is past the monotonic `deadline`."""
        with suppress(OSError):
            self._until = max(self._until, self._path.stat().st_mtime)
        left = self._until - time.time()
        if not 0 < left <= LONGEST_SECONDS:  # Any longer, and the clock has been set back.
            return
        if time.monotonic() + left > deadline:
            raise Busy(f"{self._url} is busy, and asked for a pause", seconds=math.ceil(left))
        time.sleep(left + random.uniform(0, 0.5))  # So that clients do not all come back at once.
