"""Waits for one of the store's locks, for a limited time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from wind.store.database import Store
from wind.util.errors import Refused

TIMEOUT_SECONDS = 15  # Less than a client waits for an answer.


@contextmanager
def trying(store: Store, kind: str, name: str, timeout: float) -> Iterator[bool]:
    """Hold the lock if it comes free within `timeout` seconds, and say whether it did."""
    deadline, pause = time.monotonic() + timeout, 0.002
    while True:
        with store.engine.holding(kind, name, wait=False) as ours:
            if ours or time.monotonic() >= deadline:
                yield ours
                return
        time.sleep(pause)
        pause = min(pause * 2, 0.05)


@contextmanager
def waiting_for(store: Store, kind: str, name: str) -> Iterator[None]:
    with trying(store, kind, name, TIMEOUT_SECONDS) as ours:
        if not ours:
            raise busy()
        yield


def busy() -> Refused:
    """Build a refusal of this one request, so that a client goes on with its other traces."""
    return Refused("the stream is busy with that conversation", hint="try again in a minute")
