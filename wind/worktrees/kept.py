"""The unmerged branches that `wind down` kept, each with its session.

`wind up` continues that session, and `wind prune` settles its outcome. The record is a file, since
it must outlast the branch. The branch's section of git's config names it, which follows a rename.
"""

import uuid
from pathlib import Path

from msgspec import Struct, field

from wind.model.manifest import Manifest
from wind.model.records import Descriptor, Outcome
from wind.util import formats, log
from wind.worktrees import branches
from wind.worktrees.branches import BranchRecord
from wind.worktrees.repository import Repository


class KeptBranch(Struct):
    name: str
    tip: str | None  # None if it had no commit of its own.
    branch_record: BranchRecord | None
    pushed_as: list[str]  # Remote-tracking refs.
    manifest: Manifest
    sessions: list[Descriptor]  # Those that get the outcome, scrubbed.
    outcome: Outcome
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    version: int = 1


def add(repository: Repository, kept: KeptBranch) -> None:
    save(repository, kept)
    ids = [*(one.id for one in _of_branch(repository, kept.name)), kept.id]
    branches.configure(repository, f"branch.{kept.name}.wind-kept", " ".join(ids))


def save(repository: Repository, kept: KeptBranch) -> None:
    formats.write_json(_folder(repository.common_dir) / f"{kept.id}.json", kept)


def drop(repository: Repository, kept: KeptBranch) -> None:
    (_folder(repository.common_dir) / f"{kept.id}.json").unlink(missing_ok=True)


def drop_all(common_dir: Path) -> None:
    for path in _folder(common_dir).glob("*.json"):
        path.unlink(missing_ok=True)


def every(repository: Repository) -> list[KeptBranch]:
    return list(filter(None, map(_read, sorted(_folder(repository.common_dir).glob("*.json")))))


def find(repository: Repository, branch: str) -> KeptBranch | None:
    """Find the record of a branch's last session."""
    return next(reversed(_of_branch(repository, branch)), None)


def current_name(repository: Repository, kept: KeptBranch) -> str | None:
    """Return the branch's name today, or None if it has been deleted."""
    keys = (key for key, value in repository.settings.items() if kept.id in value)
    return next((key.removeprefix("branch.").removesuffix(".wind-kept") for key in keys), None)


def _of_branch(repository: Repository, branch: str) -> list[KeptBranch]:
    ids = filter(str.isalnum, repository.settings.get(f"branch.{branch}.wind-kept", "").split())
    return list(filter(None, (_read(_folder(repository.common_dir) / f"{x}.json") for x in ids)))


def _read(path: Path) -> KeptBranch | None:
    return log.best_effort("a kept branch", lambda: formats.read_json(path, KeptBranch, hint=""))


def _folder(common_dir: Path) -> Path:
    return common_dir / "wind" / "kept"
