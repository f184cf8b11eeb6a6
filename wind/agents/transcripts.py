"""The files of a transcript, as adapters give them and as readers take them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import ClassVar, Protocol

from msgspec import Struct, structs

from wind.util import files
from wind.util.files import Span

_SOUGHT_BYTES = 1 << 16


class Part(Struct):
    """One file of a transcript, cut down to what may be captured."""

    name: str
    spans: list[Span]
    read: Callable[[list[Span]], Iterator[bytes]]
    origin: Path | None = None

    @classmethod
    def of(cls, name: str, path: Path, spans: list[Span]) -> "Part":
        return cls(name, spans, partial(files.read_spans, path), path)

    @classmethod
    def of_bytes(cls, name: str, data: bytes) -> "Part":
        return cls(name, [(0, len(data))], lambda spans: (data[a:b] for a, b in spans))

    @property
    def size(self) -> int:
        return sum(end - start for start, end in self.spans)

    def chunks(self) -> Iterator[bytes]:
        return self.read(self.spans)

    def between(self, start: int, end: int) -> "Part":
        """Narrow the part to a range of its own bytes."""
        spans, offset = [], 0
        for first, last in self.spans:
            span = first + max(start - offset, 0), min(first + end - offset, last)
            spans += [span] if span[0] < span[1] else []
            offset += last - first
        return structs.replace(self, spans=spans)

    def bytes_between(self, start: int, end: int) -> bytes:
        return b"".join(self.between(start, end).chunks())

    def without_torn_line(self) -> "Part":
        """Leave out a last line that the agent is still writing."""
        for end in range(self.size, 0, -_SOUGHT_BYTES):
            start = max(end - _SOUGHT_BYTES, 0)
            if (newline := self.bytes_between(start, end).rfind(b"\n")) >= 0:
                return self.between(0, start + newline + 1)
        return self.between(0, 0)


class Selection(Struct):
    parts: list[Part]
    partial: bool  # Some of the conversation was written while not connected, and is left out.
    digest: str = ""  # Of the contents, where they can change and keep their size.
    ancestors: list[str] = []  # For a fork: the conversations that it continues, where known.
    inherits: list[str] = []  # Those of them whose lines are in `parts`.
    unchanged: dict[str, int] = {}  # How much of each part is known to be as at the last capture.

    only_counted: ClassVar[bool] = True

    def names(self) -> list[str]:
        return [part.name for part in self.parts]

    def lines(self, name: str) -> Iterator[bytes]:
        part = next(part for part in self.parts if part.name == name)
        return files.lines(files.line_blocks(part.chunks()))


class TranscriptFiles(Protocol):
    @property
    def only_counted(self) -> bool:
        """Tell whether the reader may leave tools' results out."""

    def names(self) -> list[str]: ...
    def lines(self, name: str) -> Iterator[bytes]: ...


class Excerpt:
    """Some of a transcript's files, or stretches of them, for a reader."""

    only_counted = False

    def __init__(self, sources: Mapping[str, Callable[[], Iterable[bytes]]]) -> None:
        self._sources = sources

    def names(self) -> list[str]:
        return list(self._sources)

    def chunks(self, name: str) -> Iterator[bytes]:
        return iter(self._sources[name]())

    def lines(self, name: str) -> Iterator[bytes]:
        return files.lines(files.line_blocks(self.chunks(name)))
