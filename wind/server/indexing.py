"""Indexes the backlog a few traces at a time, so that no trace or member holds up the others."""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterable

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
LOOK_FOR_OUTDATED_SECONDS = 10

Owner = tuple[int, int]  # A member's organization, and the member.


class Indexer:
    def __init__(self, store: Store, tasks: TaskGroup) -> None:
        self._store, self._tasks = store, tasks
        self._queues: dict[Owner, deque[int]] = {}
        self._tasks_of: Counter[Owner] = Counter()
        self._taken: set[int] = set()
        self._attempts = _Attempts()
        self._slots = anyio.Semaphore(AT_ONCE)
        self._slots_of: dict[int, anyio.Semaphore] = defaultdict(
            lambda: anyio.Semaphore(AT_ONCE_OF_AN_ORGANIZATION)
        )

    async def round(self) -> None:
        """Queue the waiting traces by their owner, and start tasks for the queues that lack any."""
        waiting = await run_in_threadpool(backlog.with_owners, self._store)
        self._attempts.keep_only(trace["id"] for trace in waiting)
        self._queues = defaultdict(deque)
        for trace in waiting:
            if trace["id"] not in self._taken and self._attempts.is_due(trace["id"]):
                self._queues[trace["organization_id"], trace["owner_id"]].append(trace["id"])
        for owner in self._queues:
            while self._tasks_of[owner] < AT_ONCE_OF_A_MEMBER:
                self._tasks_of[owner] += 1
                self._tasks.start_soon(self._drain_queue, owner)

    async def _drain_queue(self, owner: Owner) -> None:
        while queue := self._queues.get(owner):
            self._taken.add(row := queue.popleft())
            async with self._slots_of[owner[0]], self._slots:
                await self._attempts.index(row)
            self._taken.remove(row)
        self._tasks_of[owner] -= 1


class Rereader:
    """Reads outdated traces again, one at a time, so that new uploads never wait behind them."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._attempts = _Attempts()

    async def round(self) -> None:
        outdated = await run_in_threadpool(backlog.outdated, self._store)
        self._attempts.keep_only(outdated)
        due = list(filter(self._attempts.is_due, outdated))
        for row in due:
            await self._attempts.index(row)
        if not due:
            await anyio.sleep(LOOK_FOR_OUTDATED_SECONDS)


class _Attempts:
    """Has workers index traces, and backs off from those that fail."""

    def __init__(self) -> None:
        self._failed: dict[int, tuple[float, float]] = {}  # When it failed, and the backoff.

    def keep_only(self, rows: Iterable[int]) -> None:
        self._failed = {row: self._failed[row] for row in rows if row in self._failed}

    def is_due(self, row: int) -> bool:
        return time.monotonic() >= sum(self._failed.get(row, (0, 0)))

    async def index(self, row: int) -> None:
        try:
            if not await workers.run_apart(backlog.index_trace, row):
                raise WindError(f"the bundle of trace row {row} cannot be read", hint="restore it")
        except Exception as error:
            logs.failure("upkeep failed", error)
            _, rest = self._failed.get(row, (0, 0))
            self._failed[row] = time.monotonic(), min(max(rest * 4, 5), LONGEST_REST_SECONDS)
