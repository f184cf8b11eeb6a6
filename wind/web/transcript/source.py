"""A bundle's files as a reader sees them, with the means to leave the rest of one unread."""

from collections.abc import Iterator

from wind.agents.transcripts import Excerpt
from wind.model.bundle import Files
from wind.util import files


class Source:
    only_counted = False

    def __init__(self, bundle: Files | Excerpt) -> None:
        self._bundle = bundle
        self._skips = 0
        self.bytes_read = 0
        # Set once a page is found: a result kept in a side file is then read only so far.
        self.side_file_bytes: int | None = None

    def names(self) -> list[str]:
        return self._bundle.names()

    def lines(self, name: str) -> Iterator[bytes]:
        return self._lines(name, self._skips)

    def skip(self) -> None:
        """End every file that is being read, so that the reader goes on to its next thread."""
        self._skips += 1

    def _lines(self, name: str, skips: int) -> Iterator[bytes]:
        if skips != self._skips:
            return
        for line in files.lines(files.line_blocks(self._chunks(name))):
            self.bytes_read += len(line)
            yield line
            if skips != self._skips:
                return

    def _chunks(self, name: str) -> Iterator[bytes]:
        size = 0
        for chunk in self._bundle.chunks(name):
            yield chunk
            size += len(chunk)
            if self.side_file_bytes is not None and size > self.side_file_bytes:
                return
