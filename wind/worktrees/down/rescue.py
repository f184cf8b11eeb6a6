"""Saves all that a removal would lose. It changes nothing in the worktree."""

import os
import shutil
import stat
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path

from msgspec import Struct

from wind import git
from wind.util import files, formats, paths
from wind.worktrees.down import snapshot
from wind.worktrees.down.risks import Risks, Submodule
from wind.worktrees.down.status import Contents
from wind.worktrees.repository import Repository, short
from wind.worktrees.worktree import Head, Worktree, made

REFS = "refs/wind/recovered"


class Saved(Struct):
    ref: str | None = None  # HEAD, with what was staged and then what was uncommitted on top.
    name: str = ""  # A free one, for a worktree to get the ref back in.
    other_refs: list[str] = []
    clones: list[Path] = []  # Of submodules.
    # Each of these is laid out like the worktree.
    folder: Path | None = None  # The files that git does not keep.
    staged: Path | None = None  # The staged versions of those.
    last_copies: Path | None = None
    likely_built: Path | None = None


def save(repository: Repository, tree: Worktree, head: Head, risks: Risks) -> Saved:
    saved, label = Saved(), _free_label(repository, tree.name)
    home = _home(repository, label)
    if risks.in_git and (tip := snapshot.commit(tree, head, risks.contents, home / "staged")):
        saved.ref, saved.name = f"{REFS}/{label}", _free_name(repository, tree.name)
        repository.run("update-ref", saved.ref, tip, "")
    for number, commit in enumerate(risks.stranded, 1):
        saved.other_refs.append(f"{REFS}/{label}.{number}")
        repository.run("update-ref", saved.other_refs[-1], commit, "")
    saved.staged = home / "staged" if (home / "staged").exists() else None
    saved.folder = _keep(_copy, tree, _outside_git(risks.contents), home / "files")
    saved.last_copies = _keep(_copy, tree, risks.last_copies, home / "copies")
    saved.likely_built = _keep(_link, tree, risks.contents.likely_built, home / "built")
    for submodule in risks.submodules:
        saved.clones.append(home / "submodules" / submodule.path)
        _save_submodule(tree, submodule, saved.clones[-1])
    if home.exists():
        formats.write_json(home / "recovered.json", {"version": 1, "ref": saved.ref})
        for folder, _, _ in os.walk(home):
            files.sync(Path(folder))
    return saved


def _outside_git(contents: Contents) -> list[str]:
    names = contents.ignored + contents.private + contents.stripped + contents.repositories
    return list(dict.fromkeys(names))


def _keep(
    keep: Callable[[Path, Path], None], tree: Worktree, names: list[str], folder: Path
) -> Path | None:
    """Put files in `folder` with `keep`, and return it unless it got none."""
    for name in [] if tree.missing else names:
        if os.path.lexists(tree.root / name):
            keep(tree.root / name, folder / name)
    return folder if folder.exists() else None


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
    """Choose an unused name for the recovery, or `wind up` would open an earlier rescue's."""
    taken = {*map(short, repository.refs), *(one.name for one in made(repository))}
    names = (f"{name}-recovered{f'-{number}' if number > 1 else ''}" for number in count(1))
    return next(one for one in names if one not in taken)


def _save_submodule(tree: Worktree, submodule: Submodule, clone: Path) -> None:
    """Save a submodule as an ordinary clone, which needs nothing of the worktree."""
    original = tree.root / submodule.path
    if (original / ".git").is_file():
        _copy(original, clone, without_git_links=True)
    _copy(submodule.git_dir, clone / ".git")
    git.ask(
        clone.parent, "config", "--file", str(clone / ".git/config"), "--unset", "core.worktree"
    )


def _link(original: Path, target: Path) -> None:
    """Keep a file by a hard link where that can be, since a build can be gigabytes."""
    files.private_dir(target.parent)
    try:
        os.link(original, target, follow_symlinks=False)
    except OSError:
        _copy(original, target)


def _copy(original: Path, target: Path, *, without_git_links: bool = False) -> None:
    """Copy a file, link or folder durably, for the owner alone to read."""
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
