"""Saves all that a forced removal would lose. It changes nothing in the worktree."""

import os
import shutil
import stat
import time
from itertools import count
from pathlib import Path

from msgspec import Struct

from wind import files, formats, git, paths
from wind.errors import WindError
from wind.worktrees import status
from wind.worktrees.repository import Repository, short
from wind.worktrees.risks import Risks, Submodule
from wind.worktrees.worktree import Head, Worktree, history, made

REFS = "refs/wind/recovered"
# The rescue must not fail for want of a configured identity.
_IDENTITY = ("-c", "user.name=wind", "-c", "user.email=wind@localhost")


class Saved(Struct):
    ref: str | None = None  # HEAD, with what was staged and then what was uncommitted on top.
    name: str = ""  # A free one, for a worktree to get the ref back in.
    other_refs: list[str] = []
    folder: Path | None = None  # Laid out like the worktree.
    clones: list[Path] = []  # Of submodules.


def save(repository: Repository, tree: Worktree, head: Head, risks: Risks) -> Saved:
    saved = Saved()
    label = _free_label(repository, tree.name)
    if risks.in_git and (tip := _snapshot(repository, tree, head, risks)):
        saved.ref, saved.name = f"{REFS}/{label}", _free_name(repository, tree.name)
        repository.run("update-ref", saved.ref, tip, "")
    for number, commit in enumerate(risks.stranded, 1):
        saved.other_refs.append(f"{REFS}/{label}.{number}")
        repository.run("update-ref", saved.other_refs[-1], commit, "")
    outside_git = risks.contents.ignored + risks.contents.repositories
    if outside_git or risks.submodules:
        home = _home(repository, label)
        formats.write_json(home / "recovered.json", {"version": 1, "ref": saved.ref})
        saved.folder = home / "files" if outside_git else None
        for name in outside_git:
            _copy(tree.root / name, home / "files" / name)
        for submodule in risks.submodules:
            saved.clones.append(home / "submodules" / submodule.path)
            _save_submodule(tree, submodule, saved.clones[-1])
        for folder, _, _ in os.walk(home):
            files.sync(Path(folder))
    return saved


def _home(repository: Repository, label: str) -> Path:
    return paths.home() / "recovered" / repository.name / label


def _free_label(repository: Repository, name: str) -> str:
    stem = f"{name.replace('/', '-')}-{time.strftime('%Y%m%d-%H%M%S')}"
    for label in (f"{stem}-{number}" if number > 1 else stem for number in count(1)):
        taken = repository.ask("for-each-ref", f"{REFS}/{label}", f"{REFS}/{label}.*")
        if not taken and not _home(repository, label).exists():
            break
    return label


def _free_name(repository: Repository, name: str) -> str:
    """`wind up` would open what an earlier rescue left under the same name."""
    taken = {*map(short, repository.refs), *(one.name for one in made(repository))}
    names = (f"{name}-recovered{f'-{number}' if number > 1 else ''}" for number in count(1))
    return next(one for one in names if one not in taken)


def _snapshot(repository: Repository, tree: Worktree, head: Head, risks: Risks) -> str | None:
    states = {}
    if tree.missing:
        if risks.contents.changed:
            states["Staged"] = history(tree.git_dir, "write-tree")
    else:
        with status.scratch_index(tree.checkout) as index:
            if not index.run("ls-files", "--unmerged"):
                states["Staged"] = index.run("write-tree")
            index.run("-c", "core.safecrlf=false", "add", "--update")
            adding = ("update-index", "--add", "--replace", "-z", "--stdin")
            index.run("-c", "core.safecrlf=false", *adding, feed=risks.contents.untracked)
            _require_complete(tree, index)
            states["Uncommitted"] = index.run("write-tree")
    tip = head.commit
    for kind, content in states.items():
        if tip is None or content != repository.run("rev-parse", f"{tip}^{{tree}}"):
            message = ("-m", f"{kind} work in {tree.name}")
            parent = ("-p", tip) if tip else ()
            tip = repository.run(
                *_IDENTITY, "commit-tree", "--no-gpg-sign", *parent, *message, content
            )
    return tip


def _require_complete(tree: Worktree, index: status.Index) -> None:
    """`git add` passes some files over in silence, so its word is not taken for it."""
    listed = git.fields(index.run(*status.STATUS, "--ignore-submodules=all"))
    if unsaved := [entry[3:] for entry in listed if entry[1] not in " ?"]:
        raise WindError(
            f"{unsaved[0]} could not be saved, so {tree.name} was not removed",
            hint="if something is still writing to it, stop that; otherwise commit it",
        )


def _save_submodule(tree: Worktree, submodule: Submodule, clone: Path) -> None:
    """As an ordinary clone, which needs nothing of the worktree."""
    original = tree.root / submodule.path
    if (original / ".git").is_file():
        _copy(original, clone, without_git_links=True)
    _copy(submodule.git_dir, clone / ".git")
    git.ask(
        clone.parent, "config", "--file", str(clone / ".git/config"), "--unset", "core.worktree"
    )


def _copy(original: Path, target: Path, *, without_git_links: bool = False) -> None:
    """Durable, and for the owner alone."""
    files.private_dir(target.parent)
    if original.is_symlink():
        target.unlink(missing_ok=True)
        target.symlink_to(original.readlink())
    elif original.is_dir():
        files.private_dir(target)
        for child in original.iterdir():
            if not (without_git_links and child.name == ".git" and child.is_file()):
                _copy(child, target / child.name, without_git_links=without_git_links)
    elif original.is_file():
        target.unlink(missing_ok=True)
        shutil.copy2(original, target)
        target.chmod(original.stat().st_mode & stat.S_IRWXU | stat.S_IRUSR)
        files.sync(target)
