"""The spool: one bundle for each trace that no stream has confirmed yet."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader
from pathlib import Path
from typing import IO

from msgspec import Struct

from wind.model.api import Note, OutcomeReport, Withdrawal
from wind.util import files, formats, paths

_NAME = re.compile(r"([0-9a-f]+)\.(\d+)\.zip")


class Entry(Struct, order=True):
    trace_id: str
    revision: int

    @property
    def path(self) -> Path:
        return paths.spool() / f"{self.trace_id}.{self.revision}.zip"


def entries(prefix: str = "") -> list[Entry]:
    """List the entries whose trace's id starts with `prefix`."""
    try:  # A glob would compile a pattern for each id.
        listed = os.listdir(paths.spool())
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []
    names = (_NAME.fullmatch(name) for name in listed if name.startswith(prefix))
    return sorted(Entry(name[1], int(name[2])) for name in names if name)


def reports(prefix: str = "") -> list[Path]:
    """List the spooled notes, outcomes and withdrawals."""
    found = [*paths.notes().glob("*.json"), *paths.outcomes().glob("outcome-*")]
    found += paths.withdrawals().glob("*.json")
    return sorted(path for path in found if path.name.startswith(prefix))


def read_report(path: Path) -> Note | OutcomeReport | Withdrawal | None:
    if path.parent == paths.withdrawals():
        return formats.read_json(path, Withdrawal, hint="delete it")
    if path.parent == paths.notes():
        return formats.read_json(path, Note, hint="delete it")
    return formats.read_json(path, OutcomeReport, hint="delete it")


def withdrawal_path(trace_id: str, chain: str) -> Path:
    return paths.withdrawals() / f"withdrawal-{trace_id}-{chain}.json"


def postpone(report: Path) -> None:
    """Keep an outcome for when its server is upgraded, with no warning meanwhile."""
    with suppress(FileNotFoundError):
        report.rename(report.with_suffix(".postponed"))


def waiting() -> set[str]:
    """Return the ids of the traces and reports that are in the spool and due."""
    due = {path.stem for path in reports() if path.suffix == ".json"}
    return {entry.trace_id for entry in entries()} | due


@contextmanager
def adding(
    trace_id: str, revision: int, *, drafts: Path, durable: bool = True
) -> Iterator[IO[bytes]]:
    """Replace the trace's entries with a new one, into which `Packer.pack` merges them.

    One that replaces others is always durable, since they may hold the only copy of some turns.
    """
    earlier = entries(trace_id)
    # Revisions can start again, and an entry that is being sent is deleted by its name.
    revision = max([revision, *(entry.revision + 1 for entry in earlier)])
    path = Entry(trace_id, revision).path
    with files.replacing(path, drafts=drafts, durable=durable or bool(earlier)) as out:
        yield out
    for entry in earlier:
        entry.path.unlink(missing_ok=True)


def make_durable(entry: Entry) -> None:
    with suppress(FileNotFoundError):  # It has just been delivered.
        files.sync(entry.path)
        files.sync(entry.path.parent)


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
