"""The manifest, which connects a checkout to a session, and the stream a repository remembers."""

import os
from pathlib import Path

from msgspec import Struct

from wind import formats, lookup
from wind.errors import WindError
from wind.records import Descriptor


class Manifest(Descriptor, frozen=True):
    version: int = 1
    # Whether a conversation that is first heard of in its middle is taken from its start.
    from_start: bool = True

    def descriptor(self) -> Descriptor:
        return Descriptor(*(getattr(self, name) for name in Descriptor.__struct_fields__))


class Remembered(Struct):
    stream: str
    chosen: bool  # False while it is only the default, so that signing in leads to the question.
    version: int = 1


class Checkout(Struct, frozen=True):
    """A main checkout or a linked worktree. Found without running git."""

    root: Path
    git_dir: Path

    @classmethod
    def find(cls, start: Path) -> "Checkout | None":
        found = lookup.checkout(str(start))
        return cls(Path(found[0]), Path(found[1])) if found else None

    @classmethod
    def here(cls) -> "Checkout | None":
        try:
            return cls.find(Path.cwd())
        except FileNotFoundError:  # The shell stands in a removed directory.
            return None

    @classmethod
    def require(cls, start: Path | None = None) -> "Checkout":
        checkout = cls.find(start) if start else cls.here()
        if checkout is None:
            raise WindError("not inside a git repository", hint="cd into one, or run: git init")
        return checkout

    @property
    def common_dir(self) -> Path:
        """The git directory that all of a repository's worktrees share."""
        link = self.git_dir / "commondir"
        if not link.is_file():
            return self.git_dir
        return (self.git_dir / os.fsdecode(link.read_bytes().rstrip(b"\r\n"))).resolve()

    @property
    def manifest_path(self) -> Path:
        return self.git_dir / lookup.MANIFEST

    def manifest(self) -> Manifest | None:
        return read(self.manifest_path, hint="mend it, or run `wind disconnect` and connect again")


def read(path: Path, *, hint: str) -> Manifest | None:
    return formats.read_json(path, Manifest, hint=hint)


def remembered(common_dir: Path) -> Remembered | None:
    hint = "delete it, and name the stream again with --stream"
    return formats.read_json(common_dir / "wind" / "repository.json", Remembered, hint=hint)


def remember(common_dir: Path, choice: Remembered) -> None:
    formats.write_json(common_dir / "wind" / "repository.json", choice)
