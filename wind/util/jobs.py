"""Runs jobs one after another, but lets none that is slow or stuck hold up the rest."""

import threading
import time
from collections.abc import Callable

HEAD_START_SECONDS = 2
MOST_AT_ONCE = 4
_BUSY_CPU_SECONDS = 0.2


class Jobs:
    """A queue of jobs, each of which runs in its own thread and handles its own failures.

    Waiting ends once this process has been idle for `timeout` seconds, since a disk that has
    stopped answering cannot be interrupted. A job that is left behind ends with the process.
    """

    def __init__(self, timeout: float, head_start: float | None = None) -> None:
        self._timeout = timeout
        self._head_start = HEAD_START_SECONDS if head_start is None else head_start
        self._threads: list[threading.Thread] = []

    def start(self, name: str, job: Callable[[], object]) -> None:
        self._wait_until(MOST_AT_ONCE - 1)
        thread = threading.Thread(target=job, name=name, daemon=True)
        self._threads.append(thread)
        thread.start()
        thread.join(self._head_start)

    def finish(self) -> list[str]:
        """Wait for them all, and return the names of those that are stuck."""
        self._wait_until(0)
        return [thread.name for thread in self._threads]

    def _wait_until(self, running: int) -> None:
        busy_at, used = time.monotonic(), time.process_time()
        while True:
            self._threads = [thread for thread in self._threads if thread.is_alive()]
            if len(self._threads) <= running or time.monotonic() - busy_at > self._timeout:
                return
            self._threads[-1].join(1)
            if time.process_time() - used > _BUSY_CPU_SECONDS:
                busy_at, used = time.monotonic(), time.process_time()
