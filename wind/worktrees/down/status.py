"""Lists what a checkout holds beyond its last commit, whatever git has been told to show."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from wind import git
from wind.model.manifest import Checkout
from wind.worktrees.down import filtered, ignores, index
from wind.worktrees.down.rebuildable import Origin, Sorter, folders_of

STATUS = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
_SUBMODULE_MODE = "160000"


class Contents(Struct):
    """A checkout's unsaved files by kind, as paths from its root. Rebuildable ones are left out."""

    changed: list[str] = []
    private: list[str] = []  # Those of `changed` that must stay out of git.
    untracked: list[str] = []
    ignored: list[str] = []  # With the untracked files that must stay out of git.
    likely_built: list[str] = []  # Ignored files that seem to be a tool's output.
    stripped: list[str] = []  # Files of which a clean filter keeps a part out of git.
    repositories: list[str] = []  # Clones that lie inside it, and are no submodules.
    submodules: list[str] = []  # Those that are checked out, changed or not.


def inspect(checkout: Checkout, revisions: Iterable[str] = ()) -> Contents:
    """List a checkout's unsaved files thoroughly.

    What `revisions` ignore still counts as ignored.
    """
    root, found = checkout.root, Contents()
    with index.copy_of(checkout.git_dir, root) as scratch:
        entries = [one.partition("\t") for one in git.fields(scratch.run("ls-files", "-z", "-s"))]
        tracked = [name for _, _, name in entries]
        unfollowed = _read_status(scratch, found)
        private = ignores.private(scratch, found.changed + found.untracked, revisions)
        found.private = _private_changes(scratch, found.changed, private)
        unfollowed += [name for name in found.untracked if name in private]
        found.untracked = [name for name in found.untracked if name not in private]
        found.stripped = filtered.stripped(scratch, tracked, found.changed + found.untracked)
    for name in {name for facts, _, name in entries if facts.startswith(_SUBMODULE_MODE)}:
        if (root / name / ".git").is_file():
            found.submodules.append(name)
        elif (root / name).is_dir():  # git does not look into a submodule that it never filled.
            unfollowed.append(name)
    tracked_folders = {folder for name in tracked for folder in folders_of(name)}
    _sort_out(root, sorted(unfollowed), Sorter(root, tracked_folders), found)
    # Nor does it mention a repository that was started in a folder which it tracks.
    started = (f"{folder}/.git" for folder in sorted(tracked_folders))
    found.repositories += [name for name in started if os.path.lexists(root / name)]
    return found


def inspect_index(git_dir: Path, head: str, revisions: Iterable[str]) -> Contents:
    """List what was staged in a checkout whose folder is gone."""
    with index.copy_of(git_dir, None) as scratch:
        changed = git.fields(scratch.run("diff-index", "--cached", "--name-only", "-z", head, "--"))
        return Contents(changed, sorted(ignores.private(scratch, changed, revisions)))


def _read_status(scratch: index.Index, found: Contents) -> list[str]:
    """Add the changes and the untracked files to `found`. Return what is ignored."""
    ignored = []
    for entry in git.fields(
        scratch.run(*STATUS, "--ignored=matching", "--ignore-submodules=dirty")
    ):
        code, name = entry[:2], entry[3:].removesuffix("/")
        if code == "!!" or (code == "??" and entry.endswith("/")):  # The latter is a clone.
            ignored.append(name)
        else:
            (found.untracked if code == "??" else found.changed).append(name)
    return ignored


def _private_changes(scratch: index.Index, changed: list[str], private: set[str]) -> list[str]:
    """Pick the changed files that must stay out of git.

    An edit that was hidden from git counts too: that is how people keep a local password.
    """
    is_sparse = (scratch.git_dir / "info/sparse-checkout").exists()  # Then git set the flags.
    wanted = private if is_sparse else private.union(scratch.unhidden)
    return [name for name in changed if name in wanted and not _is_folder(scratch.root / name)]


def _sort_out(root: Path, names: Iterable[str], sorter: Sorter, found: Contents) -> None:
    """Add to `found` what is worth keeping at or under `names`, which git does not follow."""
    for name in names:
        path = root / name
        if not _is_folder(path):
            if not (path.is_symlink() or path.is_file()):  # A socket or a pipe holds nothing.
                continue
            origin = sorter.origin(name)
            if origin is not Origin.REBUILDABLE:
                (found.ignored if origin is Origin.UNKNOWN else found.likely_built).append(name)
        elif _is_own_clone(path, in_tools_folder=sorter.is_inside_a_tools_folder(name)):
            found.repositories.append(name)
        else:
            _sort_out(root, _children(root, name), sorter, found)


def _children(root: Path, folder: str) -> Iterator[str]:
    return (f"{folder}/{child}" for child in sorted(os.listdir(root / folder)))


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _is_own_clone(folder: Path, *, in_tools_folder: bool) -> bool:
    """Tell whether a folder is a clone to keep.

    Build tools clone their dependencies, which can be fetched again if nobody edited them.
    """
    if not os.path.lexists(folder / ".git"):
        return False
    if not in_tools_folder:
        return True
    own = ("--git-dir=.git", "--no-optional-locks", *index.DISTRUST)
    try:
        commits = git.run(folder, *own, "rev-list", "-1", "--all", "--not", "--remotes", "--tags")
        return bool(commits or git.run(folder, *own, *STATUS))
    except git.GitFailed:  # Tools also leave a mere `.git` file, to fence git off.
        return (folder / ".git").is_dir()
