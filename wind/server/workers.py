"""Heavy work runs in other processes, at a low priority, so that it starves no request."""

import functools
import os
import signal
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
    """For a request. `job` gets the worker's own store."""
    limiter = to_process.current_default_process_limiter()
    limiter.total_tokens = count()
    return cast(T, await _submit(limiter, functools.partial(_work, job, arguments, options)))


async def run_apart(job: Job[P, T], *arguments: P.args, **options: P.kwargs) -> T:
    """For upkeep, which takes no request's place."""
    own = anyio.CapacityLimiter(1)
    return cast(T, await _submit(own, functools.partial(_work, job, arguments, options)))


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
    os.nice(NICENESS)
    return configured.open_store()
