"""Reads a checkout's status quickly, for the board. No removal ever relies on it."""

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from wind import git
from wind.model.manifest import Checkout
from wind.worktrees import branches, merged
from wind.worktrees.down.status import STATUS
from wind.worktrees.merged import Standing
from wind.worktrees.repository import Repository
from wind.worktrees.worktree import Head, Worktree

_CACHE = "wind/cache"
_LARGEST_INDEX_TO_COPY = 20_000_000
_OWN_INDEX = (
    *("-c", "core.untrackedCache=true", "-c", "status.showUntrackedFiles=all"),
    *("-c", "core.splitIndex=false", "-c", f"core.hooksPath={os.devnull}"),
)


class _Remembered(Struct):
    question: str
    standing: Standing
    version: int = 2


def standing(repository: Repository, checkout: Checkout, head: Head) -> Standing:
    """Compare a branch with its targets, cached until the branch or one of them has moved."""
    targets = [(ref, repository.refs[ref]) for ref in merged.targets(repository, head.branch)]
    question = repr((head, targets, branches.record_of(repository, head.branch)))
    path = checkout.git_dir / _CACHE / "standing.json"
    earlier = _read(path)
    if earlier and earlier.question == question:
        return earlier.standing
    found = merged.standing(
        repository, head.commit, head.branch, earlier.standing if earlier else None
    )
    with suppress(OSError):
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(msgspec.to_builtins(_Remembered(question, found))))
    return found


def _read(path: Path) -> _Remembered | None:
    with suppress(OSError, ValueError):  # `json`, since a file's name need not be UTF-8.
        found = msgspec.convert(json.loads(path.read_bytes()), _Remembered)
        return found if found.version == 2 else None
    return None


def uncommitted(tree: Worktree) -> list[str]:
    """List the uncommitted files without locking the index, which would fail the agent's git.

    Without the lock git cannot record which files it has found unchanged, and would read all of a
    new checkout every time. So it gets a copy of the index to record that in.
    """
    checkout, listed = tree.checkout, None
    status = (*(tree.record.git_options if tree.record else ()), *STATUS)
    if index := _copy_of_index(checkout):
        environment = {"GIT_INDEX_FILE": str(index)}
        listed = git.run(checkout.root, *_OWN_INDEX, *status, environment=environment)
    if listed is None or not (index and index.exists()):  # Another board may have replaced it.
        listed = git.run(checkout.root, "--no-optional-locks", *status, "--ignore-submodules=none")
    return sorted({entry[3:] for entry in git.fields(listed)})


def _copy_of_index(checkout: Checkout) -> Path | None:
    if (checkout.root / ".gitmodules").exists():  # git would lock the submodules' own.
        return None
    folder = checkout.git_dir / _CACHE
    with suppress(OSError), (checkout.git_dir / "index").open("rb") as original:
        facts = os.fstat(original.fileno())
        if facts.st_size > _LARGEST_INDEX_TO_COPY:
            return None
        copy = folder / f"index-{facts.st_ino}-{facts.st_ctime_ns}-{facts.st_size}"
        if not copy.exists():
            folder.mkdir(exist_ok=True)
            for stale in folder.glob("index-*"):
                stale.unlink()
            draft = copy.with_suffix(f".{os.getpid()}")
            with draft.open("wb") as out:
                shutil.copyfileobj(original, out)
            os.utime(draft, ns=(facts.st_atime_ns, facts.st_mtime_ns))  # git relies on its time.
            draft.replace(copy)
        return copy
    return None
