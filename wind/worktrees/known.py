"""The repositories in which this person has connected a checkout."""

import hashlib
import os
from pathlib import Path
from urllib.parse import quote_from_bytes, unquote_to_bytes

from msgspec import Struct

from wind.util import formats, log, paths


class _Entry(Struct):
    git_dir: str  # Percent-encoded, since a path need not be UTF-8.
    version: int = 1


def add(common_dir: Path) -> None:
    raw = bytes(common_dir.resolve())
    path = _folder() / f"{hashlib.sha256(raw).hexdigest()[:32]}.json"
    if not path.exists():
        formats.write_json(path, _Entry(quote_from_bytes(raw)))


def common_dirs() -> list[Path]:
    """List the known git directories that exist now.

    The others stay on record, since a disk may only be unplugged.
    """
    entries = filter(None, map(_read, _folder().glob("*.json")))
    found = (Path(os.fsdecode(unquote_to_bytes(entry.git_dir))) for entry in entries)
    return sorted(path for path in found if (path / "HEAD").is_file())


def _read(path: Path) -> _Entry | None:
    return log.best_effort("a repository", lambda: formats.read_json(path, _Entry, hint=""))


def _folder() -> Path:
    return paths.home() / "repositories"
