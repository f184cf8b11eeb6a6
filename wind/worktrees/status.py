"""What is uncommitted in a checkout, whatever git has been told to show."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from wind import git
from wind.manifest import Checkout
from wind.worktrees import rebuildable

STATUS = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
_DISTRUST = (
    *("-c", "core.fsmonitor=", "-c", "core.untrackedCache=false", "-c", "core.ignoreStat=false"),
    *("-c", "core.checkStat=default", "-c", "core.trustctime=true", "-c", "core.splitIndex=false"),
    *("-c", "core.sparseCheckout=false", "-c", f"core.hooksPath={os.devnull}"),
)
_SUBMODULE_MODE = "160000"


class Contents(Struct):
    """Paths from the checkout's root."""

    changed: list[str] = []
    untracked: list[str] = []
    ignored: list[str] = []  # But for what can be rebuilt.
    repositories: list[str] = []  # Clones that lie inside it, and are no submodules.
    submodules: list[str] = []  # Those that are checked out, changed or not.


class Index(Struct):
    """A scratch copy of a checkout's index."""

    root: Path
    path: Path

    def run(self, *arguments: str, feed: list[str] | None = None) -> str:
        environment = {"GIT_INDEX_FILE": str(self.path)}
        return git.run(self.root, *_DISTRUST, *arguments, feed=feed, environment=environment)


def inspect(checkout: Checkout) -> Contents:
    """The thorough look, for before a removal."""
    root, found = checkout.root, Contents()
    with scratch_index(checkout) as index:
        entries = [one.partition("\t") for one in git.fields(index.run("ls-files", "-z", "-s"))]
        listed = git.fields(index.run(*STATUS, "--ignored=matching", "--ignore-submodules=dirty"))
    tracked_folders = {folder for _, _, name in entries for folder in folders_of(name)}
    for entry in listed:
        code, name = entry[:2], entry[3:].removesuffix("/")
        if code == "!!":
            _sort_out(root, name, tracked_folders, found)
        elif code != "??":
            found.changed.append(name)
        else:
            (found.repositories if entry.endswith("/") else found.untracked).append(name)
    for name in {name for facts, _, name in entries if facts.startswith(_SUBMODULE_MODE)}:
        if (root / name / ".git").is_file():
            found.submodules.append(name)
        elif (root / name).is_dir():  # git does not look into a submodule that it never filled.
            _sort_out(root, name, tracked_folders, found)
    # Nor does it mention a repository that was started in a folder which it tracks.
    started = (f"{folder}/.git" for folder in sorted(tracked_folders))
    found.repositories += [name for name in started if os.path.lexists(root / name)]
    return found


@contextmanager
def scratch_index(checkout: Checkout) -> Iterator[Index]:
    """In it, no file is marked assume-unchanged or skip-worktree, which would hide an edit."""
    with tempfile.TemporaryDirectory(prefix="wind-index-") as folder:
        index = Index(checkout.root, Path(folder, "index"))
        with suppress(FileNotFoundError):
            shutil.copy2(checkout.git_dir / "index", index.path)  # git relies on its time.
        tags = [(one[0], one[2:]) for one in git.fields(index.run("ls-files", "-z", "-v"))]
        assumed = [name for tag, name in tags if tag.islower()]
        skipped = [n for tag, n in tags if tag in "Ss" and os.path.lexists(checkout.root / n)]
        for option, names in (("--no-assume-unchanged", assumed), ("--no-skip-worktree", skipped)):
            if names:
                index.run("update-index", option, "-z", "--stdin", feed=names)
        yield index


def folders_of(name: str) -> Iterator[str]:
    while name := name.rpartition("/")[0]:
        yield name


def _sort_out(root: Path, name: str, tracked_folders: set[str], found: Contents) -> None:
    """Adds what is worth keeping at or under `name`, which git does not follow."""
    path = root / name
    if not path.is_symlink() and os.path.lexists(path / ".git"):  # Even if it is called dist.
        found.repositories.append(name)
    elif rebuildable.holds(name, tracked_folders, is_folder=path.is_dir()):
        clones = (clone for clone in _clones_under(path) if _has_work(clone))
        found.repositories += [clone.relative_to(root).as_posix() for clone in clones]
    elif path.is_symlink() or path.is_file():  # A socket or a pipe holds nothing.
        found.ignored.append(name)
    elif path.is_dir():
        for child in sorted(os.listdir(path)):
            _sort_out(root, f"{name}/{child}", tracked_folders, found)


def _clones_under(folder: Path) -> Iterator[Path]:
    for parent, folders, names in () if folder.is_symlink() else os.walk(folder):
        if ".git" in folders or ".git" in names:
            folders.clear()
            yield Path(parent)


def _has_work(clone: Path) -> bool:
    """Build tools clone their dependencies, which can be fetched again if nobody edited them."""
    own = ("--git-dir", ".git", *_DISTRUST)
    try:
        commits = git.run(clone, *own, "rev-list", "-1", "--all", "--not", "--remotes", "--tags")
        return bool(commits or git.run(clone, *own, *STATUS))
    except git.GitFailed:  # Tools also leave a mere `.git` file, to fence git off.
        return (clone / ".git").is_dir()
