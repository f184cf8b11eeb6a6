"""A nameless file for unpacked lines, so that a merge keeps only their places in memory."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import IO

from wind.util import files
from wind.util.files import Span


class Scratch:
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self.size = 0

    @cached_property
    def _file(self) -> IO[bytes]:
        return tempfile.TemporaryFile(dir=self._folder)

    def close(self) -> None:
        if "_file" in vars(self):
            self._file.close()

    def add(self, pieces: Iterable[bytes]) -> Span:
        start = self.size
        for piece in pieces:
            self.size += self._file.write(piece)
        return start, self.size

    def chunks(self, spans: Iterable[Span]) -> Iterator[bytes]:
        self._file.flush()
        for start, end in spans:
            for offset in range(start, end, files.BLOCK_BYTES):
                yield os.pread(self._file.fileno(), min(files.BLOCK_BYTES, end - offset), offset)

    def lines(self, span: Span) -> Iterator[bytes]:
        return whole_lines(self.chunks([span]))


def whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield each line with its newline, which only the last can lack."""
    for block in files.line_blocks(chunks):
        start = 0
        while start < len(block):
            end = block.find(b"\n", start) + 1 or len(block)
            yield block[start:end]
            start = end
