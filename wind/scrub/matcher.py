"""Many expressions at once, with hyperscan, and the cache of their compiled form."""

import os
import threading
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import hyperscan

from wind.util import files

Hit = tuple[int, int, int]  # Start (0 unless asked for), end, and which expression.


class Matcher:
    def __init__(self, database: hyperscan.Database) -> None:
        self.database = database
        self._thread = threading.local()

    def hits(self, data: bytes) -> list[Hit]:
        found: list[Hit] = []
        # A scratch space for each thread lets them share the database.
        if not hasattr(self._thread, "scratch"):
            self._thread.scratch = hyperscan.Scratch(self.database)
        self.database.scan(
            data,
            lambda index, start, end, _flags, _context: found.append((start, end, index)),
            scratch=self._thread.scratch,
        )
        return found


def compiled(expressions: Sequence[bytes], *, starts: bool) -> Matcher:
    database = hyperscan.Database()
    flags = hyperscan.HS_FLAG_SOM_LEFTMOST if starts else 0
    database.compile(expressions=expressions, ids=list(range(len(expressions))), flags=flags)
    return Matcher(database)


def cached(expressions: Sequence[bytes], folder: Path | None, *, starts: bool) -> Matcher:
    """Compile `expressions`, or load them from the cache in `folder`, which only saves time."""
    if folder is None:
        return compiled(expressions, starts=starts)
    system, version = os.uname(), hyperscan.__version__  # type: ignore[attr-defined]
    build = f"{version} {system.sysname} {system.machine} {starts}"
    # The file begins with all that it was made from, so stale rules can never be taken for these.
    key = b"\n".join([build.encode(), *expressions, b"\0"])
    path = folder / f"rules-{zlib.crc32(key):08x}.hyperscan"
    with suppress(OSError, hyperscan.error):
        saved = path.read_bytes()
        body = saved[len(key) + 4 :]
        if saved.startswith(key + _checksum(body)):
            return Matcher(hyperscan.loadb(body, hyperscan.HS_MODE_BLOCK))
    matcher = compiled(expressions, starts=starts)
    with suppress(OSError):
        body = hyperscan.dumpb(matcher.database)
        files.write(path, key + _checksum(body) + body)
    return matcher


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(4)
