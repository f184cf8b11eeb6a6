"""Commits a worktree's staged and uncommitted work, without changing its index or its branch."""

import os
from pathlib import Path

from wind import git
from wind.util import files
from wind.util.errors import WindError
from wind.worktrees.down import index
from wind.worktrees.down.index import Index
from wind.worktrees.down.status import STATUS, Contents
from wind.worktrees.worktree import Head, Worktree

# Saving must not fail for want of a configured identity.
_IDENTITY = ("-c", "user.name=wind", "-c", "user.email=wind@localhost")
_ANY_LINE_ENDS = ("-c", "core.safecrlf=false")


def commit(tree: Worktree, head: Head, contents: Contents, staged_folder: Path) -> str | None:
    """Put what is staged, and then what is uncommitted, on top of HEAD. Return the last commit.

    Private files stay as HEAD has them. What was staged of them is written to `staged_folder`.
    """
    states = {}
    with index.copy_of(tree.git_dir, None if tree.missing else tree.root) as scratch:
        _unstage(scratch, head, contents.private, staged_folder)
        if (contents.changed or not tree.missing) and not scratch.run("ls-files", "--unmerged"):
            states["Staged"] = scratch.run("write-tree")
        if not tree.missing:
            _add_all(scratch, contents)
            _require_complete(tree, scratch)
            states["Uncommitted"] = scratch.run("write-tree")
        tip = head.commit
        for kind, content in states.items():
            if tip is None or content != scratch.run("rev-parse", f"{tip}^{{tree}}"):
                message = ("-m", f"{kind} work in {tree.name}")
                parent = ("-p", tip) if tip else ()
                making = ("commit-tree", "--no-gpg-sign", *parent, *message, content)
                tip = scratch.run(*_IDENTITY, *making)
    return tip


def _unstage(scratch: Index, head: Head, names: list[str], staged_folder: Path) -> None:
    if not names:
        return
    listed = scratch.run("ls-tree", "-r", "-z", head.commit) if head.commit else ""
    committed = _entries(listed, set(names))
    indexed = _entries(scratch.run("ls-files", "-z", "-s"), set(names))
    staged = [
        name
        for name, (_, content, stage) in indexed.items()
        if stage == "0" and content not in committed.get(name, ())
    ]
    if staged:
        scratch.check_out(staged, files.private_dir(staged_folder))
        _secure(staged_folder)
    scratch.update("--force-remove", names=list(indexed))
    restored = (f"{' '.join(committed[name])}\t{name}" for name in indexed if name in committed)
    scratch.run("update-index", "--replace", "-z", "--index-info", feed=restored)


def _entries(listing: str, names: set[str]) -> dict[str, list[str]]:
    """Pick `names` from what ls-tree or ls-files printed, each with the three words before it."""
    entries = (entry.partition("\t") for entry in git.fields(listing))
    return {name: facts.split() for facts, _, name in entries if name in names}


def _secure(folder: Path) -> None:
    """Make what git wrote durable, and the owner's alone."""
    for path in folder.rglob("*"):
        if not path.is_symlink():
            path.chmod(path.stat().st_mode & 0o700)
            files.sync(path)


def _add_all(scratch: Index, contents: Contents) -> None:
    indexed = set(git.fields(scratch.run("ls-files", "-z")))
    present = (name for name in contents.private if os.path.lexists(scratch.root / name))
    scratch.update("--skip-worktree", names=[name for name in present if name in indexed])
    scratch.run(*_ANY_LINE_ENDS, "add", "--update")
    adding = ("update-index", "--add", "--replace", "-z", "--stdin")
    scratch.run(*_ANY_LINE_ENDS, *adding, feed=contents.untracked)


def _require_complete(tree: Worktree, scratch: Index) -> None:
    """Check the index against the files, since `git add` passes some over in silence."""
    listed = git.fields(scratch.run(*STATUS, "--ignore-submodules=all"))
    if unsaved := [entry[3:] for entry in listed if entry[1] not in " ?"]:
        raise WindError(
            f"{unsaved[0]} could not be saved, so {tree.name} was not removed",
            hint="if something is still writing to it, stop that; otherwise commit it",
        )
