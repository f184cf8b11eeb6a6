"""A server's background work: indexing the backlog, retention and the revocation log."""

import time
from collections.abc import Awaitable, Callable

import anyio
from starlette.concurrency import run_in_threadpool

from wind.asgi import logs
from wind.server import uploads, workers
from wind.server.indexing import Indexer, Rereader
from wind.store import loose_blobs, revocations
from wind.store.database import Row, Store
from wind.store.lifecycle import replay, retention

LOOK_SECONDS = 1
AGAIN_SECONDS = 3600  # Between sweeps.


async def run(store: Store) -> None:
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(_for_ever, Indexer(store, tasks).round)
        tasks.start_soon(_for_ever, _Sweeping(store).round)
        tasks.start_soon(_for_ever, _RevocationSync(store).round)
        tasks.start_soon(_for_ever, Rereader(store).round)


class _Sweeping:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._rules: list[Row] | None = None
        self._due = 0.0

    async def round(self) -> None:
        rules = await run_in_threadpool(retention.rules, self._store)
        if rules != self._rules or time.monotonic() > self._due:
            await run_in_threadpool(uploads.clear_abandoned, self._store)
            await run_in_threadpool(loose_blobs.settle_all, self._store)
            if rules and (changed := await workers.run_apart(retention.enforce)):
                logs.write("info", "retention", traces=changed)
            self._rules, self._due = rules, time.monotonic() + AGAIN_SECONDS


class _RevocationSync:
    """A task that publishes entries an outage held back, and replays those a failover lost."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._due = 0.0

    async def round(self) -> None:
        if time.monotonic() > self._due:
            fetched = await run_in_threadpool(replay.catch_up, self._store)
            for path in fetched.unreadable:
                logs.write("error", "unreadable revocation", path=path)
            self._due = time.monotonic() + AGAIN_SECONDS
        await run_in_threadpool(revocations.publish, self._store)


async def _for_ever(one_round: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await one_round()
        except Exception as error:
            logs.failure("upkeep failed", error)
            await anyio.sleep(5 * LOOK_SECONDS)
        await anyio.sleep(LOOK_SECONDS)
