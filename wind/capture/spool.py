"""The spool: one bundle for each trace that no stream has confirmed yet."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path
from typing import IO

from msgspec import Struct

from wind.util import files, paths

_NAME = re.compile(r"([0-9a-f]+)\.(\d+)\.zip")


class Entry(Struct, order=True):
    trace_id: str
    revision: int

    @property
    def path(self) -> Path:
        return paths.spool() / f"{self.trace_id}.{self.revision}.zip"


def entries(trace_id: str = "*") -> list[Entry]:
    names = (_NAME.fullmatch(path.name) for path in paths.spool().glob(f"{trace_id}.*"))
    return sorted(Entry(name[1], int(name[2])) for name in names if name)


def notes(prefix: str = "") -> list[Path]:
    return [path for path in sorted(paths.notes().glob("*.json")) if path.name.startswith(prefix)]


def waiting() -> set[str]:
    """Return the ids of the traces and the notes that are in the spool."""
    return {entry.trace_id for entry in entries()} | {path.stem for path in notes()}


@contextmanager
def adding(trace_id: str, revision: int, *, drafts: Path) -> Iterator[IO[bytes]]:
    """Replace the trace's entries with a new one, into which `packing.pack` merges them."""
    earlier = entries(trace_id)
    # Revisions can start again, and an entry that is being sent is deleted by its name.
    revision = max([revision, *(entry.revision + 1 for entry in earlier)])
    with files.replacing(Entry(trace_id, revision).path, drafts=drafts) as out:
        yield out
    for entry in earlier:
        entry.path.unlink(missing_ok=True)


@contextmanager
def claimed(entry: Entry, timeout: float) -> Iterator[BufferedReader | None]:
    """Open and lock an entry. Yield None if it is gone, or another process is still sending it."""
    try:
        source = entry.path.open("rb")
    except FileNotFoundError:
        yield None
        return
    with source:
        mine = files.acquire(source.fileno(), timeout) and os.fstat(source.fileno()).st_nlink
        yield source if mine else None
