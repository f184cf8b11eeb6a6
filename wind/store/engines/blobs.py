"""Where bundles are kept: a folder for each trace, and in it a file for each revision."""

from collections.abc import Container
from contextlib import suppress
from pathlib import Path
from typing import IO, Protocol

from msgspec import Struct

from wind.util import files


class Key(Struct):
    organization: int
    trace: str
    revision: int
    sha256: str

    @property
    def folder(self) -> str:
        return f"{self.organization}/{self.trace}"

    @property
    def path(self) -> str:
        return f"{self.folder}/{self.revision}-{self.sha256}.zip"


class Blobs(Protocol):
    name: str

    def put(self, path: str, source: IO[bytes]) -> None:
        """Write a blob, and return only once it is durable."""

    def open(self, path: str, *, in_part: bool = False) -> IO[bytes]:
        """Open a blob as a seekable file, or raise FileNotFoundError.

        With `in_part`, only what is read is fetched, so reading can raise that too.
        """

    def clear(self, folder: str, *, keep: Container[str] = ()) -> None:
        """Delete everything in `folder` except the paths to `keep`."""


class Folder:
    def __init__(self, root: Path) -> None:
        self.name, self._root = str(root), root
        self._lasting: set[Path] = set()  # Organizations' folders that are known to be on the disk.

    def put(self, path: str, source: IO[bytes]) -> None:
        import shutil

        source.seek(0)
        with files.replacing(self._root / path) as out:
            shutil.copyfileobj(source, out, files.BLOCK_BYTES)
        # Its folder may be new too, and so may those above.
        first, *above = (self._root / path).parents[1 : path.count("/") + 2]
        for folder in [first] if first in self._lasting else [first, *above]:
            files.sync(folder)
        self._lasting.add(first)

    def open(self, path: str, *, in_part: bool = False) -> IO[bytes]:
        return (self._root / path).open("rb")

    def clear(self, folder: str, *, keep: Container[str] = ()) -> None:
        for path in (self._root / folder).glob("*"):
            if f"{folder}/{path.name}" not in keep:
                path.unlink(missing_ok=True)
        with suppress(OSError):  # It still holds something, or was never made.
            (self._root / folder).rmdir()
