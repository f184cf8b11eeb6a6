"""Runs heavy work in other processes, at a low priority, so that it starves no request."""

import functools
import os
import signal
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Concatenate, ParamSpec, TypeVar, cast

import anyio
from anyio import to_process

from wind.asgi.rate_limits import setting
from wind.store import configured
from wind.store.access import Caller
from wind.store.database import Store
from wind.util import errors
from wind.util.errors import Busy, Refused, WindError, WorkerFailed

NICENESS = 15
QUEUE_SECONDS = 60  # The longest wait for a free worker.
QUICK_SECONDS = 30
LONG_SECONDS = 3600
UPKEEP_SECONDS = 4 * 3600

P = ParamSpec("P")
T = TypeVar("T")
Job = Callable[Concatenate[Store, Caller, P], T]


class Overdue(Refused):
    """A job ran past its time limit, and was stopped."""


def prepare() -> None:
    """Set the workers' environment and validate their count. Call it before serving."""
    os.environ["PYTHONSAFEPATH"] = "1"  # A worker must import nothing from where it was started.
    count()


def count() -> int:
    return setting("WIND_WORKERS", min(max(os.cpu_count() or 1, 2), 8))


async def run(job: Job[P, T], caller: Caller, *arguments: P.args, **options: P.kwargs) -> T:
    """Run a quick job in a worker. `job` gets the worker's own store, then `caller`."""
    async with _worker_slot("quick", caller):
        return cast(T, await _submit(QUICK_SECONDS, job, (caller, *arguments), options))


async def run_long(job: Job[P, T], caller: Caller, *arguments: P.args, **options: P.kwargs) -> T:
    """Run a long job in a separate lane, so that quick ones do not wait behind it."""
    async with _worker_slot("long", caller):
        return cast(T, await _submit(LONG_SECONDS, job, (caller, *arguments), options))


async def run_apart(
    job: Callable[Concatenate[Store, P], T], *arguments: P.args, **options: P.kwargs
) -> T:
    """Run an upkeep job in a worker, without taking a slot from requests."""
    return cast(T, await _submit(UPKEEP_SECONDS, job, arguments, options))


@asynccontextmanager
async def _worker_slot(lane: str, caller: Caller) -> AsyncIterator[None]:
    """Wait for a worker slot. A member, and an organization, each leave one for others."""
    groups = (f"member {caller.id}", f"organization {caller.organization_id}", "everyone")
    async with AsyncExitStack() as held:
        with anyio.move_on_after(QUEUE_SECONDS) as waiting:
            for spare, group in enumerate(groups):
                await held.enter_async_context(_limiter(lane, group, spare))
        if waiting.cancelled_caught:
            raise Busy("the server's workers are all busy", seconds=5)
        yield


@functools.cache
def _limiter(lane: str, group: str, spare: int) -> anyio.CapacityLimiter:
    return anyio.CapacityLimiter(count() + spare)


async def _submit(
    seconds: float,
    job: Callable[..., object],
    arguments: tuple[object, ...],
    options: dict[str, object],
) -> object:
    """Run a job in a worker, and kill it after `seconds`, which is safe for the store."""
    work = functools.partial(_work, job, arguments, options)
    with anyio.move_on_after(seconds):
        try:
            own = anyio.CapacityLimiter(1)
            return await to_process.run_sync(work, cancellable=True, limiter=own)
        except anyio.BrokenWorkerProcess:  # Not `Unavailable`: this one request may be the cause.
            raise WorkerFailed("a worker process died: check this machine's memory") from None
    raise Overdue(f"the server gave up on it after {seconds} s", hint="tell its admin")


def _work(
    job: Callable[..., object], arguments: tuple[object, ...], options: dict[str, object]
) -> object:
    try:
        return job(_own_store(), *arguments, **options)
    except (WindError, OSError):
        raise
    except MemoryError as error:
        raise errors.explain(error) from None
    except Exception as error:
        raise WorkerFailed(errors.signature(error)) from None


@functools.cache
def _own_store() -> Store:
    for stop in (signal.SIGINT, signal.SIGTERM):  # Exit only with the server, once it has drained.
        signal.signal(stop, signal.SIG_IGN)
    threading.Thread(target=_exit_with_server, args=[os.getppid()], daemon=True).start()
    os.nice(NICENESS)
    return configured.open_store()


def _exit_with_server(server: int) -> None:
    while os.getppid() == server:
        time.sleep(0.5)
    os._exit(1)
