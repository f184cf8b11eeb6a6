"""Adds up a conversation's edits: each line that it wrote or removed, and in which file."""

import posixpath
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from wind.attribution import fingerprints
from wind.attribution.lines_written import Written

MAX_LINES = 500_000  # For one trace.
MAX_PATH_LENGTH = 1000


# Gives what `WrittenFiles.files` gave for a path, in the turns before those that are added now.
EarlierLines = Callable[[str], tuple[set[str], set[str]] | None]


class _File(Struct):
    left: set[str] = set()  # The written lines that no later edit replaced.
    written: set[str] = set()
    removed: set[str] = set()  # As text: most are put back, and need no fingerprint.


class WrittenFiles:
    def __init__(self, cwd: str | None, earlier: EarlierLines | None = None) -> None:
        self._cwd, self._earlier = cwd or "", earlier
        self._lines: dict[str, tuple[int, bool]] = {}
        self._removed: dict[str, int] = {}
        self._put_back: set[str] = set()
        self._files: dict[str, _File] = {}
        self._room = MAX_LINES

    def add(self, edits: list[Written], turn: int) -> None:
        for written in edits if self._room > 0 else ():
            if written.origin is None:
                self._add_edit(written, turn)
            elif self._room > 0 and (origin := self._file(written.origin)).written:
                file = self._file(written.path)
                file.left = set(origin.left)
                file.written |= origin.written
                self._room -= len(origin.written)

    def lines(self) -> dict[str, tuple[int, bool]]:
        """Map each fingerprint to its turn, and to whether it came with a file's whole text."""
        gone = {fingerprints.of_removed(x): self._removed[x] for x in self._gone(self._removed)}
        return self._lines | {key: (turn, False) for key, turn in gone.items() if key}

    def files(self) -> Iterator[tuple[str, set[str], set[str]]]:
        """Yield each path, with the lines left in it and the other fingerprints of its edits."""
        for path, file in self._files.items():
            gone = set(filter(None, map(fingerprints.of_removed, self._gone(file.removed))))
            yield path, file.left, (file.written - file.left) | gone

    def _add_edit(self, written: Written, turn: int) -> None:
        added, file = _fingerprints(written.added), self._file(written.path)
        for fingerprint in added:
            self._lines.setdefault(fingerprint, (turn, written.whole))
        removed = dict.fromkeys(map(str.strip, written.removed), turn)
        self._removed |= removed
        self._put_back.update(map(str.strip, [*written.added, *written.copied]))
        if file.left and written.replaces_file:
            file.left &= _fingerprints(written.copied)
        elif file.left:
            file.left -= _fingerprints(written.removed)
        self._room -= len(added - file.written)
        file.left |= added
        file.written |= added
        file.removed.update(removed)

    def _gone(self, removed: Iterable[str]) -> Iterator[str]:
        """Yield the removed lines that were not merely moved."""
        return (line for line in removed if line not in self._put_back)

    def _file(self, path: str) -> _File:
        if (full := self._full(path)) not in self._files:
            left, others = (self._earlier and self._earlier(full)) or (set(), set())
            self._files[full] = _File(left, left | others)
        return self._files[full]

    def _full(self, path: str) -> str:
        full = posixpath.normpath(posixpath.join(self._cwd, path)[-MAX_PATH_LENGTH:])
        return full.encode(errors="replace").decode()


def _fingerprints(lines: list[str]) -> set[str]:
    return set(filter(None, map(fingerprints.of, lines)))
