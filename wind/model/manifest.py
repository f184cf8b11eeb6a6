"""The manifest, which connects a checkout to a session, and the stream a repository remembers."""

from pathlib import Path

from msgspec import Struct

from wind.model import clones
from wind.model.records import Descriptor
from wind.util import formats, locations
from wind.util.errors import WindError


class Manifest(Descriptor, frozen=True):
    version: int = 1
    # Whether a conversation that is first heard of in its middle is taken from its start.
    from_start: bool = True
    # Whether a conversation goes to the server though a daemon hides WIND_TRACE from it.
    allow_background: bool = False
    live: bool = False  # Whether a server gets each turn as it ends, not just the conversation.
    clone: str | None = None  # The id of the clone's manifest, if this was made from that.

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
        found = locations.checkout(str(start))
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
    def repository_folder(self) -> str:
        """The name of the main checkout's folder, or of a bare repository's."""
        common = self.common_dir.resolve()
        return (
            common.parent.name if common.name.startswith(".") else common.name.removesuffix(".git")
        )

    @property
    def common_dir(self) -> Path:
        """The git directory that all of a repository's worktrees share."""
        return Path(locations.common_dir(str(self.git_dir)))

    @property
    def manifest_path(self) -> Path:
        return self.git_dir / locations.MANIFEST

    @property
    def clone_manifest_path(self) -> Path:
        return self.common_dir / locations.CLONE_MANIFEST

    @property
    def is_connected(self) -> bool:
        return locations.is_connected(str(self.git_dir))

    def clone_manifest(self) -> Manifest | None:
        """What `wind connect --repo` wrote, from which each worktree's manifest is made."""
        hint = "mend it, or run `wind disconnect --repo` and connect again"
        return read(self.clone_manifest_path, hint=hint)

    def manifest(self) -> Manifest | None:
        if not self.manifest_path.exists() and self.is_connected and self.clone_manifest():
            clones.make_manifest(str(self.root), str(self.git_dir))
        return read(self.manifest_path, hint="mend it, or run `wind disconnect` and connect again")


def read(path: Path, *, hint: str) -> Manifest | None:
    return formats.read_json(path, Manifest, hint=hint)


def remembered(common_dir: Path) -> Remembered | None:
    hint = "delete it, and name the stream again with --stream"
    return formats.read_json(common_dir / "wind" / "repository.json", Remembered, hint=hint)


def remember(common_dir: Path, choice: Remembered) -> None:
    formats.write_json(common_dir / "wind" / "repository.json", choice)
