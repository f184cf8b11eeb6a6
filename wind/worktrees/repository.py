"""A repository as a whole, whichever of its checkouts a command was run in."""

import hashlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path

from wind import git
from wind.model.manifest import Checkout
from wind.util import files
from wind.util.errors import WindError

HEADS = "refs/heads/"
REMOTES = "refs/remotes/"
USUAL_DEFAULTS = ("main", "master", "trunk")
_GIT_SECONDS = 600  # Another wind may be fetching, or checking out a large tree.


def short(ref: str) -> str:
    return ref.removeprefix(HEADS if ref.startswith(HEADS) else REMOTES)


class Repository:
    """A git repository, with its settings and refs cached until `reread` is called."""

    def __init__(self, common_dir: Path, standing_in: Checkout | None = None) -> None:
        self.common_dir = common_dir.resolve()
        self.standing_in = standing_in

    @classmethod
    def here(cls, *, hint: str = "cd into one, or run: git init") -> "Repository":
        try:
            cwd = Path.cwd()
        except FileNotFoundError:
            raise WindError("this directory has been removed", hint="cd to another") from None
        try:
            common_dir = (cwd / git.run(cwd, "rev-parse", "--git-common-dir")).resolve()
        except git.GitFailed as error:
            if "not a git repository" not in error.complaint:
                raise
            raise WindError("not inside a git repository", hint=hint) from None
        checkout = Checkout.find(cwd)
        inside = checkout and checkout.common_dir.resolve() == common_dir
        return cls(common_dir, checkout if inside else None)

    @cached_property
    def settings(self) -> dict[str, str]:
        listed = git.fields(git.run(self.common_dir, "config", "-z", "--list"))
        return {key: value for key, _, value in (one.partition("\n") for one in listed)}

    @cached_property
    def main(self) -> Path | None:
        """The main checkout; a bare repository has none."""
        if self.settings.get("core.bare") == "true":
            return None
        if "core.worktree" in self.settings:  # A submodule.
            return (self.common_dir / self.settings["core.worktree"]).resolve()
        if self.standing_in and self.standing_in.git_dir.resolve() == self.common_dir:
            return self.standing_in.root
        return self.common_dir.parent if self.common_dir.name == ".git" else None

    @property
    def root(self) -> Path:
        """The main checkout, else the bare repository, or the folder that hides it as `.bare`."""
        hidden = (self.common_dir.parent / ".git").exists() and self.common_dir.name[0] == "."
        return self.main or (self.common_dir.parent if hidden else self.common_dir)

    @property
    def name(self) -> str:
        return self.root.name.removesuffix(".git") or self.root.name

    @property
    def checkout(self) -> Checkout:
        return Checkout(self.root, self.common_dir)

    def run(self, *arguments: str) -> str:
        return git.run(self.root, *arguments)

    def ask(self, *arguments: str) -> str | None:
        return git.ask(self.root, *arguments)

    @property
    def remotes(self) -> list[str]:
        keys = (key for key in self.settings if key.startswith("remote.") and key.endswith(".url"))
        return [key.removeprefix("remote.").removesuffix(".url") for key in keys]

    @property
    def remote(self) -> str | None:
        return "origin" if "origin" in self.remotes else next(iter(self.remotes), None)

    @cached_property
    def _listed_refs(self) -> list[list[str]]:
        shape = "--format=%(refname) %(objectname) %(symref)"
        listed = self.run("for-each-ref", shape, HEADS, REMOTES)
        return [line.split(" ") for line in listed.split("\n") if line]

    @cached_property
    def refs(self) -> dict[str, str]:
        """The commit of each local and remote branch."""
        return {name: commit for name, commit, target in self._listed_refs if not target}

    def tracking(self, branch: str) -> str:
        return f"{REMOTES}{self.remote}/{branch}"

    @cached_property
    def remote_default(self) -> str | None:
        """The branch that the remote's HEAD named when it was last asked."""
        for name, _, target in self._listed_refs:
            if name == self.tracking("HEAD") and target:
                return target.removeprefix(self.tracking(""))
        return None

    @cached_property
    def default_branch(self) -> str | None:
        if self.remote_default:
            return self.remote_default
        current = (self.ask("symbolic-ref", "--quiet", "HEAD") or "").removeprefix(HEADS)
        usual = [*filter(None, [self.settings.get("init.defaultbranch")]), *USUAL_DEFAULTS]
        # A main checkout may be on any branch today; a bare repository's HEAD is deliberate.
        names = [current, *usual] if current in usual or not self.main else [*usual, current]
        return next((n for n in names if {HEADS + n, self.tracking(n)} & self.refs.keys()), None)

    @property
    def default_refs(self) -> list[str]:
        """The default branch on the remote, then here, as far as they exist."""
        name = self.default_branch or ""
        return [ref for ref in (self.tracking(name), HEADS + name) if ref in self.refs]

    def reread(self) -> None:
        for name in ("settings", "_listed_refs", "refs", "remote_default", "default_branch"):
            self.__dict__.pop(name, None)

    def locked(self) -> AbstractContextManager[bool]:
        """Hold the repository's lock, since parallel git commands fail on each other's work.

        They trip over the config lock, and over a half-made worktree.
        """
        return files.holding(self.common_dir / "wind/locks/repository", _GIT_SECONDS)

    @contextmanager
    def working_on(self, name: str, timeout: float) -> Iterator[None]:
        """Lock a worktree's name, so that no two commands make, prepare or remove it at once."""
        digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:32]
        with files.locked(self.common_dir / "wind/locks" / digest, timeout) as mine:
            if not mine:
                raise WindError(
                    f"another wind command is busy with {name}", hint="try again when it is done"
                )
            yield
