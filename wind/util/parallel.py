"""Shares work out among forked processes, which stop soon after this one does, however it ends."""

import multiprocessing
import os
import signal
import struct
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from wind.util.errors import WindError

MOST_PROCESSES = 4
_INDEX = struct.Struct("I")

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_processes(
    work: Callable[[Iterable[Item]], Iterator[Result]], items: Sequence[Item]
) -> Iterator[tuple[int, Result]]:
    """Run `work` on `items` in forked processes, and yield each result with its item's index.

    Have no database open: a fork must not inherit one.
    """
    # One more than the cores, since each waits on the disk part of the time.
    count = min((os.cpu_count() or 1) + 1, MOST_PROCESSES, len(items))
    # On macOS, a forked interpreter may not look up proxies.
    if count < 2 or sys.platform == "darwin":
        yield from enumerate(work(items))
        return
    context = multiprocessing.get_context("fork")
    readers: list[Any] = []
    # Forks share a file's offset, so each read takes the next item, with no lock to die holding.
    queue = tempfile.TemporaryFile()  # noqa: SIM115
    queue.write(b"".join(map(_INDEX.pack, range(len(items)))))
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
