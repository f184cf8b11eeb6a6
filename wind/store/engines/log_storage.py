"""Where the revocation log is kept: apart from the database, a small file for each entry."""

from pathlib import Path
from typing import IO, Protocol

from wind.util import files

FOLDER = "revocations"


class LogStorage(Protocol):
    name: str

    def put(self, path: str, source: IO[bytes]) -> None:
        """Write a file, and return only once it is durable."""

    def open(self, path: str) -> IO[bytes]: ...

    def paths(self, folder: str) -> list[str]:
        """List the files under `folder`, at any depth."""


class LogFolder:
    def __init__(self, root: Path) -> None:
        self.name, self._root = str(root.absolute()), root

    def put(self, path: str, source: IO[bytes]) -> None:
        with files.replacing(self._root / path) as out:
            out.write(source.read())
        for folder in (self._root, self._root.parent):  # Its folders may be new.
            files.sync(folder)

    def open(self, path: str) -> IO[bytes]:
        return (self._root / path).open("rb")

    def paths(self, folder: str) -> list[str]:
        found = (self._root / folder).rglob("*")
        return [str(path.relative_to(self._root)) for path in found if path.is_file()]
