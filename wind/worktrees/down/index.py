"""Scratch copies of a checkout's index, with which git can look and save without changing it."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from wind import git

# Turns off every setting with which git would overlook a change, and the checkout's own hooks.
DISTRUST = (
    *("-c", "core.fsmonitor=", "-c", "core.untrackedCache=false", "-c", "core.ignoreStat=false"),
    *("-c", "core.checkStat=default", "-c", "core.trustctime=true", "-c", "core.splitIndex=false"),
    *("-c", "core.sparseCheckout=false", "-c", f"core.hooksPath={os.devnull}"),
)


class Index(Struct):
    git_dir: Path
    root: Path
    path: Path
    unhidden: list[str] = []  # The files that were marked assume-unchanged or skip-worktree.

    def run(self, *arguments: str, feed: Iterable[str] | None = None) -> str:
        where = (f"--git-dir={self.git_dir}", f"--work-tree={self.root}")
        environment = {"GIT_INDEX_FILE": str(self.path)}
        return git.run(self.root, *where, *DISTRUST, *arguments, feed=feed, environment=environment)

    def update(self, *options: str, names: list[str]) -> None:
        if names:
            self.run("update-index", *options, "-z", "--stdin", feed=names)

    def check_out(self, names: list[str], folder: Path) -> None:
        """Write the indexed version of each of `names` under `folder`."""
        self.run("checkout-index", "--force", f"--prefix={folder}/", "-z", "--stdin", feed=names)


@contextmanager
def empty(git_dir: Path) -> Iterator[Index]:
    """Make an empty index for an empty temporary folder."""
    with tempfile.TemporaryDirectory(prefix="wind-index-") as folder:
        index = Index(git_dir, Path(folder, "files"), Path(folder, "index"))
        index.root.mkdir()
        yield index


@contextmanager
def copy_of(git_dir: Path, root: Path | None) -> Iterator[Index]:
    """Copy a checkout's index, and clear the flags that would hide an edit from git.

    `root` is None for a checkout whose folder is gone.
    """
    with empty(git_dir) as index:
        index.root = root or index.root
        with suppress(FileNotFoundError):
            shutil.copy2(git_dir / "index", index.path)  # git relies on its time.
        tags = [(one[0], one[2:]) for one in git.fields(index.run("ls-files", "-z", "-v"))]
        assumed = [name for tag, name in tags if tag.islower()]
        skipped = [name for tag, name in tags if tag in "Ss" and os.path.lexists(index.root / name)]
        index.update("--no-assume-unchanged", names=assumed)
        index.update("--no-skip-worktree", names=skipped)
        index.unhidden = assumed + skipped
        yield index
