"""Heavy work runs in other processes, at a low priority, so that it starves no request."""

import functools
import os
import signal
import threading
import time
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar, cast

import anyio
from anyio import to_process

from wind import errors
from wind.errors import Unavailable, WindError
from wind.server.gate import setting
from wind.store import configured
from wind.store.database import Store

NICENESS = 15

P = ParamSpec("P")
T = TypeVar("T")
Job = Callable[Concatenate[Store, P], T]


class Failed(Exception):
    """A bug in a worker. It has the failure's type and place, and none of its text."""


def prepare() -> None:
    """Call it before serving."""
    os.environ["PYTHONSAFEPATH"] = "1"  # A worker must import nothing from where it was started.
    count()


def count() -> int:
    return setting("WIND_WORKERS", min(max(os.cpu_count() or 1, 2), 8))


async def run(job: Job[P, T], *arguments: P.args, **options: P.kwargs) -> T:
    """For a request that is soon done. `job` gets the worker's own store."""
    return cast(T, await _submit(_lane("quick"), functools.partial(_work, job, arguments, options)))


async def run_long(job: Job[P, T], *arguments: P.args, **options: P.kwargs) -> T:
    """For a request that quick ones must not wait behind."""
    return cast(T, await _submit(_lane("long"), functools.partial(_work, job, arguments, options)))


async def run_apart(job: Job[P, T], *arguments: P.args, **options: P.kwargs) -> T:
    """For upkeep, which takes no request's place."""
    own = anyio.CapacityLimiter(1)
    return cast(T, await _submit(own, functools.partial(_work, job, arguments, options)))


@functools.cache
def _lane(name: str) -> anyio.CapacityLimiter:
    return anyio.CapacityLimiter(count())


async def _submit(limiter: anyio.CapacityLimiter, work: Callable[[], object]) -> object:
    try:
        return await to_process.run_sync(work, cancellable=True, limiter=limiter)
    except anyio.BrokenWorkerProcess:
        raise Unavailable("a worker process died", hint="check this machine's memory") from None


def _work(
    job: Callable[..., object], arguments: tuple[object, ...], options: dict[str, object]
) -> object:
    try:
        return job(_own_store(), *arguments, **options)
    except (WindError, OSError):
        raise
    except Exception as error:
        raise Failed(errors.signature(error)) from None


@functools.cache
def _own_store() -> Store:
    for stop in (signal.SIGINT, signal.SIGTERM):  # It ends with the server, once that has drained.
        signal.signal(stop, signal.SIG_IGN)
    threading.Thread(target=_follow, args=[os.getppid()], daemon=True).start()
    os.nice(NICENESS)
    return configured.open_store()


def _follow(server: int) -> None:
    while os.getppid() == server:
        time.sleep(0.5)
    os._exit(1)
