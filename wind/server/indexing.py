"""Indexes the backlog a few traces at a time, so that no trace or member holds up the others."""

import time
from collections import Counter, defaultdict, deque

import anyio
from anyio.abc import TaskGroup
from starlette.concurrency import run_in_threadpool

from wind.asgi import logs
from wind.server import workers
from wind.store import backlog
from wind.store.database import Store
from wind.util.errors import WindError

AT_ONCE_OF_A_MEMBER = 2
AT_ONCE_OF_AN_ORGANIZATION = 3
AT_ONCE = 4
LONGEST_REST_SECONDS = 3600  # The longest backoff for a trace that fails.

Owner = tuple[int, int]  # A member's organization, and the member.


class Indexer:
    def __init__(self, store: Store, tasks: TaskGroup) -> None:
        self._store, self._tasks = store, tasks
        self._queues: dict[Owner, deque[int]] = {}
        self._tasks_of: Counter[Owner] = Counter()
        self._taken: set[int] = set()
        self._failed: dict[int, tuple[float, float]] = {}  # When it failed, and the backoff.
        self._slots = anyio.Semaphore(AT_ONCE)
        self._slots_of: dict[int, anyio.Semaphore] = defaultdict(
            lambda: anyio.Semaphore(AT_ONCE_OF_AN_ORGANIZATION)
        )

    async def round(self) -> None:
        """Queue the waiting traces by their owner, and start tasks for the queues that lack any."""
        waiting = await run_in_threadpool(backlog.with_owners, self._store)
        rows = {trace["id"] for trace in waiting}
        self._failed = {row: failure for row, failure in self._failed.items() if row in rows}
        self._queues = defaultdict(deque)
        for trace in waiting:
            if self._is_due(trace["id"]):
                self._queues[trace["organization_id"], trace["owner_id"]].append(trace["id"])
        for owner in self._queues:
            while self._tasks_of[owner] < AT_ONCE_OF_A_MEMBER:
                self._tasks_of[owner] += 1
                self._tasks.start_soon(self._drain_queue, owner)

    def _is_due(self, row: int) -> bool:
        when, rest = self._failed.get(row, (0, 0))
        return row not in self._taken and time.monotonic() >= when + rest

    async def _drain_queue(self, owner: Owner) -> None:
        while queue := self._queues.get(owner):
            self._taken.add(row := queue.popleft())
            async with self._slots_of[owner[0]], self._slots:
                await self._index(row)
            self._taken.remove(row)
        self._tasks_of[owner] -= 1

    async def _index(self, row: int) -> None:
        try:
            if not await workers.run_apart(backlog.index_trace, row):
                raise WindError(f"the bundle of trace row {row} cannot be read", hint="restore it")
        except Exception as error:
            logs.failure("upkeep failed", error)
            _, rest = self._failed.get(row, (0, 0))
            self._failed[row] = time.monotonic(), min(max(rest * 4, 5), LONGEST_REST_SECONDS)
