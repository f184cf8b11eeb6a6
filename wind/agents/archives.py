"""What every agent's `archive.py` needs to list the conversations on this machine."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from itertools import islice
from pathlib import Path

from msgspec import Struct

from wind.agents.transcripts import Part, Selection
from wind.util import files
from wind.util.errors import explain

EMPTY = "empty"
NO_TURN = "no turn of its own was found"
COPY = "a fuller copy is taken"
ORPHAN = "a subagent whose conversation is gone or empty"
UNKNOWN_FORMAT = "damaged, or in a format that wind does not know"
EXCERPT_LINES = 40  # Enough to reach the first prompt.
_UNREADABLE = "cannot be read"
_TAIL_BYTES = 16_384
_TIMESTAMP = re.compile(rb'"timestamp": ?"(\d{4}-[\d:.T-]+Z)"')

# A test of which conversations are excluded, since a fork must not repeat their lines.
# The empty id asks whether any is, for lines whose conversation is no longer known.
IsExcluded = Callable[[str], bool]


class Importable(Struct):
    """A conversation that the agent has on disk."""

    conversation: str
    cwd: Path
    branch: str | None
    time: float  # When it last went on.
    size: int
    select: Callable[[IsExcluded], Selection | None]
    # Enough of it for the reader to find its title.
    excerpt: Callable[[IsExcluded], Selection | None]
    state: str = ""  # Anything else that changes when the trace would.


class LeftOut(Struct):
    """Something in an agent's folder that cannot be imported."""

    name: str  # A path, or a conversation's id.
    why: str
    cwd: Path | None = None

    @property
    def kind(self) -> str:
        return "file" if self.is_fault or self.why in (COPY, ORPHAN) else "conversation"

    @property
    def is_fault(self) -> bool:
        """Tell whether it may be a conversation that the person would miss."""
        return self.why.startswith((UNKNOWN_FORMAT, _UNREADABLE))


Found = Importable | LeftOut


def unreadable(path: Path, error: Exception) -> LeftOut:
    why = error.strerror if isinstance(error, OSError) else None
    why = why or str(explain(error)).rpartition(f"{_UNREADABLE}: ")[2]
    return LeftOut(str(path), f"{_UNREADABLE}: {why}")


def config_folders(name: str, *known: Path) -> list[Path]:
    """List the `known` folders that exist, `~/.NAME`, and its like, such as `~/.NAME-work`."""
    found = [*known, *sorted(Path.home().glob(f".{name}*"))]
    distinct = {os.path.realpath(path): path for path in reversed(found) if os.path.isdir(path)}
    return [path for path in dict.fromkeys(found) if path in distinct.values()]


def closed_folders(root: Path) -> Iterator[LeftOut]:
    """Name the folders under `root` that cannot be listed, which a glob passes over in silence."""
    errors: list[OSError] = []
    for _ in os.walk(root, onerror=errors.append):
        pass
    absent = (FileNotFoundError, NotADirectoryError)
    return (unreadable(one.filename, one) for one in errors if not isinstance(one, absent))


def last_time(path: Path) -> float:
    """Find when a file of JSON lines last went on, which a copy's own time no longer tells."""
    status = path.stat()
    with path.open("rb") as source:
        source.seek(max(status.st_size - _TAIL_BYTES, 0))
        latest = max(_TIMESTAMP.findall(source.read(_TAIL_BYTES)), default=b"")
    try:
        return min(max(datetime.fromisoformat(latest.decode()).timestamp(), 0), status.st_mtime)
    except ValueError:
        return status.st_mtime


def first_lines(chunks: Iterable[bytes]) -> list[bytes]:
    return list(islice(files.lines(files.line_blocks(chunks)), EXCERPT_LINES))


def part_of(name: str, lines: Iterable[bytes]) -> Part:
    return Part.of_bytes(name, b"".join(line + b"\n" for line in lines))
