"""All that removing a worktree would lose."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct, field

from wind.errors import WindError
from wind.manifest import Checkout
from wind.worktrees import branches, commits, include, status, worktree
from wind.worktrees.merged import Standing, targets
from wind.worktrees.repository import Repository
from wind.worktrees.status import Contents
from wind.worktrees.worktree import Head, Worktree


class Submodule(Struct):
    path: str  # From the worktree's root; its name, if it is not checked out.
    git_dir: Path
    unpushed: int
    files: list[str]


class Risks(Struct):
    contents: Contents = field(default_factory=Contents)
    operation: str | None = None
    unpushed: int = 0  # Commits of its branch that are neither merged nor on a remote.
    detached: int = 0  # Commits on no branch at all.
    stranded: list[str] = []  # The tips of those, other than HEAD.
    submodules: list[Submodule] = []
    agents: list[tuple[str, int]] = []  # Each one's name and pid.
    uncaptured: list[str] = []  # Why, for each such conversation.

    @property
    def in_git(self) -> bool:
        """Whether there is something for a recovery ref to keep."""
        return bool(
            self.contents.changed or self.contents.untracked or self.unpushed or self.detached
        )

    def __bool__(self) -> bool:
        files = self.contents.ignored or self.contents.repositories or self.submodules
        return bool(self.in_git or files or self.operation or self.agents or self.uncaptured)


def require_removable(repository: Repository, tree: Worktree) -> None:
    """What not even --force overrides."""
    worktree.require_record(tree)
    worktree.require_not_moved(repository, tree)
    if (tree.git_dir / "locked").exists():
        raise WindError(
            f"{tree.name} is locked",
            hint=f"unlock it first: git worktree unlock {shlex.quote(str(tree.root))}",
        )
    for other in worktree.every(repository):
        if tree.root in other.root.parents and not other.missing:
            raise WindError(
                f"{tree.name} has another worktree inside it, {other.root}",
                hint="remove that one first, or move it with `git worktree move`",
            )


def assess(repository: Repository, tree: Worktree, head: Head, standing: Standing) -> Risks:
    """Those in files and commits; `remove.examine` adds the agents and the conversations."""
    found = Risks(stranded=commits.stranded(tree.git_dir))
    if not tree.missing:
        found.contents, found.operation = _contents(tree), commits.operation(tree.git_dir)
    elif head.commit and (tree.git_dir / "index").exists():
        staged = ("diff-index", "--cached", "--name-only", "-z", head.commit, "--")
        found.contents.changed = worktree.history(tree.git_dir, *staged).split("\0")[:-1]
    loose_head = []
    if head.commit and not standing.merged_into:
        if head.branch is None:
            loose_head = [head.commit]
        elif not tree.missing:  # Otherwise only git's entry goes, and the branch stays as it is.
            mark = branches.mark_of(repository, head.branch)
            safe = ("--remotes", *targets(repository, head.branch), *([mark.start] if mark else []))
            found.unpushed = commits.count(tree.git_dir, head.commit, "--not", *safe)
    found.detached = commits.unshared(tree.git_dir, *loose_head, *found.stranded)
    found.submodules = list(_submodules(repository, tree, found.contents))
    return found


def _contents(tree: Worktree) -> Contents:
    contents = status.inspect(tree.checkout)
    # A copied .env stays out of git even if the rule that ignored it has gone.
    exposed = include.copies_among(tree, contents.untracked)
    contents.untracked = sorted(set(contents.untracked) - set(exposed))
    contents.ignored = include.without_copies(tree, contents.ignored) + exposed
    return contents


def _submodules(repository: Repository, tree: Worktree, contents: Contents) -> Iterator[Submodule]:
    checked_out = dict(_checked_out(tree.root, contents))
    for git_dir in dict.fromkeys([*checked_out, *commits.submodule_dirs(tree.git_dir)]):
        root, files = checked_out.get(git_dir, (None, []))
        unpushed, path = 0, git_dir.name
        if git_dir.is_relative_to(tree.git_dir):  # Otherwise its commits are not removed.
            inner = git_dir.relative_to(tree.git_dir)
            unpushed = commits.unpushed_in_submodule(git_dir, repository.common_dir / inner)
            path = Path(*inner.parts[1:]).as_posix()
        if unpushed or files:
            path = root.relative_to(tree.root).as_posix() if root else path
            yield Submodule(path, git_dir, unpushed, files)


def _checked_out(root: Path, contents: Contents) -> Iterator[tuple[Path, tuple[Path, list[str]]]]:
    """Each submodule's git directory, with its root and its unsaved files, at any depth."""
    for name in sorted(contents.submodules):
        checkout = Checkout.require(root / name)
        inner = status.inspect(checkout)
        files = inner.changed + inner.untracked + inner.ignored + inner.repositories
        yield checkout.git_dir.resolve(), (checkout.root, files)
        yield from _checked_out(checkout.root, inner)
