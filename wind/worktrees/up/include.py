"""Copies the ignored files that `.worktreeinclude` names, and knows an unchanged copy again."""

import filecmp
import hashlib
import os
import re
import shutil
import stat
from pathlib import Path

from msgspec import Struct

from wind import git
from wind.util import formats
from wind.worktrees.down import ignores, rebuildable
from wind.worktrees.down.rebuildable import folders_of
from wind.worktrees.repository import Repository
from wind.worktrees.worktree import Worktree, heads

FILE = ".worktreeinclude"
_RECORD = "wind/copied.json"


class _Copied(Struct):
    fingerprints: set[str] = set()
    version: int = 1


class Outcome(Struct):
    copied: list[str] = []
    unignored: list[str] = []  # Left out: on this branch, `git add` would commit them.


def find_source(repository: Repository, tree: Worktree) -> Path | None:
    """Find the checkout to copy from. In a bare repository: the default branch's, else this one."""
    if repository.main:
        return repository.main
    with repository.locked():
        checked_out = heads(repository).items()
    roots = [root for root, head in checked_out if head.branch == (repository.default_branch or "")]
    roots += [repository.standing_in.root] if repository.standing_in else []
    return next((r for r in roots if r not in (tree.root, repository.root) and r.is_dir()), None)


def copy(source: Path, worktree: Worktree) -> Outcome:
    patterns = next((p / FILE for p in (source, worktree.root) if (p / FILE).is_file()), None)
    if patterns is None:
        return Outcome()
    listing = ("ls-files", "-z", "--others", "--ignored", f"--exclude-from={patterns}")
    named = [name for name in git.fields(git.run(source, *listing)) if not name.endswith("/")]
    # `.env` is not meant to find node_modules/x/.env, but a pattern may ask for such a folder.
    checked_out = {f for name in named for f in folders_of(name) if (worktree.root / f).is_dir()}
    asked_for = set(re.findall(r"[\w.-]+", os.fsdecode(patterns.read_bytes()), re.ASCII))
    built = {name for name in named if rebuildable.is_named_like_output(name, checked_out)}
    named = [n for n in named if n not in built or asked_for.intersection(n.split("/")[:-1])]
    wanted = [
        name for name in ignores.ignored(source, named) if _is_safe_target(worktree.root, name)
    ]
    safe = ignores.ignored(worktree.root, wanted)
    record = _read(worktree)
    for name in safe:
        _copy_one(source, name, worktree.root)
        if name not in built:
            record.fingerprints.add(_fingerprint(worktree.root, name))
    if safe:
        formats.write_json(worktree.git_dir / _RECORD, record)
    return Outcome(safe, sorted(set(wanted) - set(safe)))


def without_copies(worktree: Worktree, names: list[str]) -> list[str]:
    """Pick the files that wind did not copy, or that have changed since it did."""
    fingerprints, copied = _read(worktree).fingerprints, set(copies_among(worktree, names))
    return [
        name
        for name in names
        if name not in copied or _fingerprint(worktree.root, name) not in fingerprints
    ]


def without_originals(worktree: Worktree, source: Path | None, names: list[str]) -> list[str]:
    """Pick the files that `source` lacks, or has with other contents."""
    return [
        name for name in names if not (source and _matches_original(worktree.root, source, name))
    ]


def copies_among(worktree: Worktree, names: list[str]) -> list[str]:
    """Pick the files that wind copied in, whether or not they have changed since."""
    keys = {fingerprint.partition(":")[0] for fingerprint in _read(worktree).fingerprints}
    return [name for name in names if _key(name) in keys]


def _read(worktree: Worktree) -> _Copied:
    return formats.read_json(worktree.git_dir / _RECORD, _Copied, hint="delete it") or _Copied()


def _matches_original(root: Path, source: Path, name: str) -> bool:
    ours, original = root / name, Path(os.path.realpath(source / name))
    try:
        if ours.is_symlink():
            same_aim = os.path.realpath(ours) == str(original)
            return same_aim or ours.readlink() == (source / name).readlink()
        is_elsewhere = original.is_file() and not original.is_relative_to(root)
        return is_elsewhere and filecmp.cmp(original, ours, shallow=False)
    except OSError:
        return False


def _is_safe_target(root: Path, name: str) -> bool:
    """Tell whether a copy would overwrite nothing, and go through no link that the branch holds."""
    target = root / name
    return not os.path.lexists(target) and target.parent.resolve() == target.parent


def _copy_one(source: Path, name: str, root: Path) -> None:
    original, target = source / name, root / name
    for folder in reversed(Path(name).parents[:-1]):
        (root / folder).mkdir(stat.S_IMODE((source / folder).stat().st_mode) | 0o700, exist_ok=True)
    if original.is_symlink():
        link = original.readlink()
        aim = Path(os.path.normpath(original.parent / link))
        # A relative link would dangle unless what it names is in this worktree too.
        travels = aim.is_relative_to(source)
        target.symlink_to(link if travels else aim)
    else:
        target.touch(0o600)  # So that a secret is never readable by others, even for a moment.
        shutil.copy2(original, target)


def _key(name: str) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:32]


def _fingerprint(root: Path, name: str) -> str:
    path = root / name
    if path.is_symlink():
        return f"{_key(name)}:link:{_key(os.readlink(path))}"
    with path.open("rb") as content:
        return f"{_key(name)}:{hashlib.file_digest(content, 'sha256').hexdigest()}"
