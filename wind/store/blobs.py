"""Bundles on disk: a folder for each trace, and in it a file for each revision."""

import shutil
from pathlib import Path
from typing import IO

from msgspec import Struct

from wind import files


class Key(Struct):
    organization: int
    trace: str
    revision: int
    sha256: str


class Blobs:
    def __init__(self, root: Path) -> None:
        self._root = root

    def put(self, key: Key, source: IO[bytes]) -> None:
        source.seek(0)
        path = self._path(key)
        with files.replacing(path) as out:
            shutil.copyfileobj(source, out, files.BLOCK_BYTES)
        for folder in path.parents[1:4]:  # They may be new too.
            files.sync(folder)

    def open(self, key: Key) -> IO[bytes]:
        return self._path(key).open("rb")

    def exists(self, key: Key) -> bool:
        return self._path(key).exists()

    def delete(self, key: Key) -> None:
        self._path(key).unlink(missing_ok=True)

    def delete_earlier(self, key: Key) -> None:
        """Earlier revisions, and the drafts that killed writers left of this one."""
        for path in self._path(key).parent.glob("*"):
            revision = int(path.name.lstrip(".").partition("-")[0])
            if revision < key.revision or (revision == key.revision and path.suffix != ".zip"):
                path.unlink(missing_ok=True)

    def delete_trace(self, key: Key) -> None:
        shutil.rmtree(self._path(key).parent, ignore_errors=True)

    def _path(self, key: Key) -> Path:
        folder = self._root / str(key.organization) / key.trace
        return folder / f"{key.revision}-{key.sha256}.zip"
