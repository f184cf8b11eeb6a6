"""Works out all that removing a worktree would lose."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct, field

from wind import git
from wind.model.manifest import Checkout
from wind.util.errors import WindError
from wind.worktrees import branches, worktree
from wind.worktrees.down import commits, status
from wind.worktrees.down.status import Contents
from wind.worktrees.merged import Standing, targets
from wind.worktrees.repository import Repository
from wind.worktrees.up import include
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
    out_of_reach: bool = False
    last_copies: list[str] = []  # Files as wind copied them, whose originals have changed or gone.

    @property
    def in_git(self) -> bool:
        """Whether there is something for a recovery ref to keep."""
        return bool(
            self.contents.changed or self.contents.untracked or self.unpushed or self.detached
        )

    def __bool__(self) -> bool:
        """Tell whether removal needs --force.

        Likely build output and last copies do not count, since they are saved unasked.
        """
        contents = self.contents
        files = contents.ignored or contents.stripped or contents.repositories or self.submodules
        activity = self.operation or self.agents or self.uncaptured
        return bool(self.in_git or files or activity or self.out_of_reach)


def require_removable(repository: Repository, tree: Worktree) -> None:
    """Raise if a worktree is not wind's, is moved or locked, or holds another, despite --force."""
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
    """Find the risks in files and commits; `remove.examine` adds the agents and conversations."""
    found = Risks(stranded=commits.stranded(tree.git_dir), out_of_reach=tree.out_of_reach)
    revisions = _revisions_with_ignore_rules(repository, head)
    if not tree.missing:
        found.contents = status.inspect(tree.checkout, revisions)
        found.operation = commits.operation(tree.git_dir)
        _account_for_copies(repository, tree, found)
    elif head.commit and (tree.git_dir / "index").exists():
        found.contents = status.inspect_index(tree.git_dir, head.commit, revisions)
    loose_head = []
    if head.commit and not standing.merged_into:
        if head.branch is None:
            loose_head = [head.commit]
        elif not tree.missing:  # Otherwise only git's entry goes, and the branch stays as it is.
            branch_record = branches.record_of(repository, head.branch)
            safe = (
                "--remotes",
                *targets(repository, head.branch),
                *([branch_record.start] if branch_record else []),
            )
            found.unpushed = commits.count(tree.git_dir, head.commit, "--not", *safe)
    found.detached = commits.unshared(tree.git_dir, *loose_head, *found.stranded)
    found.submodules = list(_submodules(repository, tree, found.contents))
    return found


def _revisions_with_ignore_rules(repository: Repository, head: Head) -> set[str]:
    """List the commits whose ignore rules count, even if the worktree has since dropped a rule."""
    branch_record = branches.record_of(repository, head.branch)
    start = git.commit(repository.root, branch_record.start) if branch_record else None
    meant_for = (repository.refs[ref] for ref in targets(repository, head.branch))
    return set(filter(None, [head.commit, start, *meant_for]))


def _account_for_copies(repository: Repository, tree: Worktree, found: Risks) -> None:
    """Adjust `found`: files that wind copied stay out of git, and the source's own are no loss."""
    contents = found.contents
    exposed = include.copies_among(tree, contents.untracked)
    contents.untracked = sorted(set(contents.untracked) - set(exposed))
    contents.private = sorted({*contents.private, *include.copies_among(tree, contents.changed)})
    edited = include.without_copies(tree, contents.ignored + exposed)
    unchanged = sorted({*contents.ignored, *exposed} - set(edited))
    source = include.find_source(repository, tree)
    contents.ignored = include.without_originals(tree, source, edited)
    found.last_copies = include.without_originals(tree, source, unchanged)
    contents.likely_built = include.without_originals(tree, source, contents.likely_built)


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
    """Yield each submodule's git directory, with its root and its unsaved files, at any depth.

    Their likely build output is added to that of `contents`.
    """
    for name in sorted(contents.submodules):
        checkout = Checkout.require(root / name)
        inner = status.inspect(checkout)
        unsaved = inner.changed + inner.untracked + inner.ignored + inner.stripped
        files = list(dict.fromkeys(unsaved + inner.repositories))
        yield checkout.git_dir.resolve(), (checkout.root, files)
        yield from _checked_out(checkout.root, inner)
        contents.likely_built += [f"{name}/{file}" for file in inner.likely_built]
