"""The files of a transcript, as adapters give them and as readers take them."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import ClassVar, Protocol

from msgspec import Struct

from wind.util import files


class Part(Struct):
    """One file of a transcript, cut down to what may be captured."""

    name: str
    size: int
    chunks: Callable[[], Iterator[bytes]]
    origin: Path | None = None

    @classmethod
    def of(cls, name: str, path: Path, spans: list[files.Span]) -> "Part":
        size = sum(end - start for start, end in spans)
        return cls(name, size, partial(files.read_spans, path, spans), path)


class Selection(Struct):
    parts: list[Part]
    partial: bool  # Some of the conversation was written while not connected, and is left out.
    digest: str = ""  # Of the contents, where they can change and keep their size.
    ancestors: list[str] = []  # For a fork: the conversations that it continues, where known.
    inherits: list[str] = []  # Those of them whose lines are in `parts`.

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
