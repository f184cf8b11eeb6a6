"""The record that wind keeps of each branch that it made.

It lives in the branch's own section of git's config, so it outlasts the worktree, follows a rename,
and goes when the branch is deleted: a later branch of the same name is not taken for wind's.
"""

import time

import msgspec
from msgspec import Struct

from wind import git
from wind.util.errors import WindError
from wind.worktrees.repository import Repository

MAX_NAME_BYTES = 200
_CONFIG_LOCK_SECONDS = 2


class BranchRecord(Struct):
    start: str  # The commit at which it was made.
    base: str | None = None  # The ref of the branch that --base named.
    brought_commits: bool = False  # It came from a remote, ahead of the default branch.
    pull_request: int | None = None
    handed_over: bool = False  # It continues someone else's conversation.
    version: int = 1

    @property
    def is_strangers(self) -> bool:
        return bool(self.pull_request) or self.handed_over


def check_name(repository: Repository, name: str) -> None:
    plain = name.isprintable() and not name.startswith("-") and name not in ("HEAD", "@")
    fits = plain and len(name.encode()) <= MAX_NAME_BYTES
    if not fits or repository.ask("check-ref-format", "--branch", name) != name:
        raise WindError(
            f"{name!r} cannot be a branch's name",
            hint="use one like fix-login: no spaces, no .. or ~^:?*[\\, and 200 bytes at most",
        )


def record_of(repository: Repository, branch: str | None) -> BranchRecord | None:
    try:
        text = repository.settings[f"branch.{branch}.wind"]
        branch_record = msgspec.json.decode(text, type=BranchRecord)
    except (KeyError, ValueError):
        return None
    return branch_record if branch_record.version == 1 else None


def set_up(
    repository: Repository,
    branch: str,
    branch_record: BranchRecord,
    upstream: tuple[str, str] | None,
) -> None:
    """Save a new branch's record and its `upstream` (a remote, and a ref there) in git's config."""
    values = dict(zip(("remote", "merge"), upstream or (), strict=False))
    for key, value in {**values, "wind": msgspec.json.encode(branch_record).decode()}.items():
        configure(repository, f"branch.{branch}.{key}", value)


def configure(repository: Repository, key: str, value: str) -> None:
    """Set a key in git's config, retrying while it is locked.

    git does not wait for that lock, which an agent's `git push -u` may hold.
    """
    deadline = time.monotonic() + _CONFIG_LOCK_SECONDS
    while True:
        try:
            repository.run("config", "--local", "--replace-all", key, value)
            return
        except git.GitFailed as error:
            if "could not lock" not in error.complaint or time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def delete(repository: Repository, branch: str, expected: str) -> bool:
    """Delete a branch if it is still at `expected` and checked out nowhere.

    Tell whether it went.
    """
    unmoved = git.commit(repository.root, f"refs/heads/{branch}") == expected
    return unmoved and repository.ask("branch", "-D", "--", branch) is not None
