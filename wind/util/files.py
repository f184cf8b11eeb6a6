"""Atomic owner-only writes, locks, and reading by whole lines."""

import errno
import fcntl
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader
from itertools import chain, islice
from pathlib import Path
from typing import IO, cast

from wind.util import errors
from wind.util.errors import TooLarge, Unavailable

BLOCK_BYTES = 1 << 20
LOCK_SECONDS = 60
MAX_LINE_BYTES = 256_000_000
MAX_TRACE_BYTES = 4_000_000_000
MAX_LINES = 5_000_000  # In all of a trace's JSON Lines files.
LIMITS = "4 GB and 5 million lines a trace, 256 MB a line"

Span = tuple[int, int]  # Byte offsets in a file: start, and one past the end.


def private_dir(path: Path) -> Path:
    """Make `path`, and any parent that is missing, for the owner alone."""
    if not path.is_dir():
        private_dir(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        _make_durable(descriptor)
    finally:
        os.close(descriptor)


def _make_durable(descriptor: int) -> None:
    """Flush the drive's own cache too, which `fsync` on macOS does not."""
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        try:
            fcntl.fcntl(descriptor, full_sync)
            return
        except OSError as error:  # Network file systems lack it.
            if error.errno not in (errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL, errno.ENOTTY):
                raise
    os.fsync(descriptor)


@contextmanager
def replacing(
    path: Path, *, mode: int = 0o600, drafts: Path | None = None, durable: bool = True
) -> Iterator[IO[bytes]]:
    """Write a file that appears at `path` whole, or not at all. `durable` covers a power cut."""
    folder = private_dir(drafts or path.parent)
    draft = folder / f".{path.name}.{os.urandom(4).hex()}.draft"
    descriptor = os.open(draft, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        with open(descriptor, "w+b") as out:
            os.fchmod(descriptor, mode)
            yield out
            out.flush()
            if durable:
                _make_durable(descriptor)
        os.replace(draft, private_dir(path.parent) / path.name)
        if durable:
            sync(path.parent)
    except OSError as error:
        error.filename = error.filename or str(path)
        raise
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)


def write(path: Path, data: bytes, *, mode: int = 0o600) -> None:
    with replacing(path, mode=mode) as out:
        out.write(data)


def append(path: Path, data: bytes) -> None:
    """Append to a file in one write, so that writers never interleave."""
    private_dir(path.parent)
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    try:
        os.write(descriptor, data)
    finally:
        os.close(descriptor)


def acquire(descriptor: int, timeout: float) -> bool:
    """Take an exclusive lock, waiting `timeout` seconds at most. After False, close the file."""
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    if timeout <= 0:
        return False
    # flock has no time limit, and polling would starve behind a busy holder. So a thread waits,
    # on a copy: if it gets the lock too late, closing that copy lets it go again.
    copy, taken = os.dup(descriptor), threading.Event()

    def wait() -> None:
        try:
            fcntl.flock(copy, fcntl.LOCK_EX)
        finally:
            os.close(copy)
        taken.set()

    threading.Thread(target=wait, daemon=True).start()
    return taken.wait(timeout)


@contextmanager
def locked(path: Path, timeout: float) -> Iterator[bool]:
    """Try to hold the lock file `path`. The kernel releases it if this process is killed."""
    descriptor = os.open(private_dir(path.parent) / path.name, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        yield acquire(descriptor, timeout)
    finally:
        os.close(descriptor)


@contextmanager
def holding(path: Path, timeout: float = LOCK_SECONDS) -> Iterator[bool]:
    """Hold the lock file `path`, or raise after `timeout` seconds."""
    with locked(path, timeout) as mine:
        if not mine:
            raise Unavailable(
                f"another process has held {path} for {timeout:.0f} seconds",
                hint="let it finish, or end it if it is stuck; then try again",
            )
        yield mine


def sha256(source: IO[bytes]) -> str:
    import hashlib

    source.seek(0)
    return hashlib.file_digest(cast("BufferedReader", source), "sha256").hexdigest()


def chunks(source: IO[bytes]) -> Iterator[bytes]:
    while chunk := source.read(BLOCK_BYTES):
        yield chunk


def read_spans(path: Path, spans: Iterable[Span], block: int = BLOCK_BYTES) -> Iterator[bytes]:
    with path.open("rb") as source:
        for start, end in spans:
            while start < end:
                size = end - start
                if size > block:  # Ending on a line spares `line_blocks` a copy.
                    source.seek(start + block)
                    size = min(size, block + len(source.readline(BLOCK_BYTES)))
                if not (chunk := os.pread(source.fileno(), size, start)):
                    break
                start += len(chunk)
                yield chunk


def line_blocks(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Regroup `pieces` so that each block ends where a line does; the last may be unfinished."""
    held: list[bytes] = []
    held_bytes = 0
    for piece in pieces:
        first_end = piece.find(b"\n")
        _check_line(held_bytes + (len(piece) if first_end < 0 else first_end))
        if first_end < 0:
            held.append(piece)
            held_bytes += len(piece)
            continue
        end = piece.rindex(b"\n") + 1
        if end == len(piece) and not held_bytes:
            yield piece
            continue
        block = b"".join([*held, memoryview(piece)[:end]])
        held, held_bytes = [piece[end:]], len(piece) - end
        yield block
    if held_bytes:
        block, held = b"".join(held), []
        yield block


def _check_line(size: int) -> None:
    if size > MAX_LINE_BYTES:
        raise TooLarge(
            f"a line is longer than the limit of {MAX_LINE_BYTES // 10**6} MB",
            hint="shorten or remove that line",
        )
    errors.record_line_size(size)


def lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Split the blocks of `line_blocks` into lines, without newlines. Only \\n ends a line."""
    return chain.from_iterable(map(_lines_of, blocks))


def _lines_of(block: bytes) -> Iterator[bytes]:
    # `split` is several times as fast as `find` for short lines, and as slow for long ones.
    has_short_lines = block.count(b"\n", 0, 4096) > 40 and len(block) <= 3 * BLOCK_BYTES
    return iter(block.removesuffix(b"\n").split(b"\n")) if has_short_lines else _long_lines(block)


def _long_lines(block: bytes) -> Iterator[bytes]:
    start = 0
    while (end := block.find(b"\n", start)) >= 0:
        yield block[start:end]
        start = end + 1
    if start < len(block):
        yield block[start:]


def count_lines(chunk: bytes) -> int:
    """Count newlines. `find` is many times as fast as `count` while lines are long."""
    found = start = 0
    while found < len(chunk) // 1024:
        if not (start := chunk.find(b"\n", start) + 1):
            return found
        found += 1
    return found + chunk.count(b"\n", start)


def joined(raw_lines: Iterator[bytes], limit: int) -> bytes:
    """Put `lines` together again, and stop reading after `limit` bytes."""
    whole, count = bytearray(), 1
    while len(whole) < limit and (some := list(islice(raw_lines, count))):
        before = len(whole)
        whole += b"\n".join([*some, b""])
        count = min(count * 2, 64) if len(whole) - before < 4096 else 1
    return bytes(whole[:limit])
