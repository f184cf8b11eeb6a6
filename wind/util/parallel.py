"""Shares work out among forked processes, which stop soon after this one does, however it ends."""

import gc
import multiprocessing
import os
import signal
import struct
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from wind.util.errors import WindError

MOST_PROCESSES = 4
_INDEX = struct.Struct("I")

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_processes(
    work: Callable[[Iterable[Item]], Iterator[Result]], items: Sequence[Item], *, warm_up: int = 0
) -> Iterator[tuple[int, Result]]:
    """Run `work` on `items` in forked processes, and yield each result with its item's index.

    The first `warm_up` items are done here, so that the forks inherit what that imports and
    compiles. Have no database open: a fork must not inherit one.
    """
    # One more than the cores, since each waits on the disk part of the time.
    count = min((os.cpu_count() or 1) + 1, MOST_PROCESSES, len(items) - warm_up)
    # On macOS, a forked interpreter may not look up proxies.
    if count < 2 or sys.platform == "darwin":
        yield from enumerate(work(items))
        return
    first = work(items[:warm_up])
    yield from enumerate(islice(first, warm_up))
    with _interrupts_put_off():
        del first
        gc.collect()  # This closes any database that a failure still refers to.
        gc.freeze()  # A fork's collector would copy every page that it looks at.
    context = multiprocessing.get_context("fork")
    readers: list[Any] = []
    # Forks share a file's offset, so each read takes the next item, with no lock to die holding.
    queue = tempfile.TemporaryFile()  # noqa: SIM115
    queue.write(b"".join(map(_INDEX.pack, range(warm_up, len(items)))))
    queue.seek(0)

    def run(writer: Connection) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        for reader in readers:
            reader.close()
        taken: deque[int] = deque()

        def share() -> Iterator[Item]:
            while index := os.read(queue.fileno(), _INDEX.size):
                taken.extend(_INDEX.unpack(index))
                yield items[taken[-1]]

        with suppress(BrokenPipeError):
            for result in work(share()):
                writer.send((taken.popleft(), result))

    children = []
    try:
        with _interrupts_put_off():
            for _ in range(count):
                reader, writer = context.Pipe(duplex=False)
                readers.append(reader)
                children.append(context.Process(target=run, args=(writer,)))
                children[-1].start()
                writer.close()
        while readers:
            ready: Any
            for ready in wait(readers):
                try:
                    yield ready.recv()
                except EOFError:
                    readers.remove(ready)
    finally:
        queue.close()
        for unfinished in readers:
            unfinished.close()
        for child in children:
            child.join()
    if any(child.exitcode for child in children):
        raise WindError("a process died with part of the work undone", hint="run it again")


@contextmanager
def _interrupts_put_off() -> Iterator[None]:
    """Hold Ctrl-C back for the block: Python drops one that comes in a finalizer or a fork."""
    interrupts: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: interrupts.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if interrupts:
        signal.raise_signal(signal.SIGINT)
