"""Compares a branch with its targets: ahead, behind, and merged by merge, squash or rebase."""

import re

from msgspec import Struct

from wind.worktrees import branches, diffs, squashes
from wind.worktrees.branches import BranchRecord
from wind.worktrees.repository import HEADS, REMOTES, Repository, short

# What a reflog says when a commit was written, as against fetched or fast-forwarded to.
AUTHORED = re.compile(r"(commit|cherry-pick|revert|am)\b(?!: fast-forward)|.*: Merge made by")


class Standing(Struct):
    base: str | None = None
    ahead: int = 0
    behind: int = 0
    merged_into: str | None = None
    tip: str | None = None
    fork: str | None = None  # Where it parted from its base.
    changes: dict[str, str] = {}  # What it has made of each file since then.


def targets(
    repository: Repository, branch: str | None, record: BranchRecord | None = None
) -> list[str]:
    """List the refs that a branch is to be merged into.

    Ahead and behind count against the first. `record` stands in for the branch's own.
    """
    branch_record = record or branches.record_of(repository, branch)
    refs = repository.default_refs
    if branch_record and branch_record.base:
        name = (
            short(branch_record.base).partition("/")[2]
            if branch_record.base.startswith(REMOTES)
            else None
        )
        name = name or short(branch_record.base)
        if name != branch:  # Pushing a branch does not merge it.
            refs = [branch_record.base, repository.tracking(name), HEADS + name, *refs]
    return [r for r in dict.fromkeys(refs) if r in repository.refs and r != f"{HEADS}{branch}"]


def standing(
    repository: Repository,
    tip: str | None,
    branch: str | None,
    earlier: Standing | None = None,
    *,
    record: BranchRecord | None = None,
) -> Standing:
    """Compare a branch with its targets. An `earlier` answer saves work if only a target moved."""
    refs = targets(repository, branch, record)
    if not (tip and refs):
        return Standing()
    branch_record = record or branches.record_of(repository, branch)
    untouched = (
        branch_record is not None
        and branch_record.start == tip
        and not branch_record.brought_commits
    )
    may_be_merged = not untouched and branch != repository.default_branch
    by_commit = {repository.refs[ref]: ref for ref in reversed(refs)}
    result = None
    for target in dict.fromkeys(repository.refs[ref] for ref in refs):
        ahead, behind, fork = _divergence(repository, tip, target)
        known = result or earlier
        if known and (known.fork, known.tip) == (fork, tip):
            changes = known.changes
        else:
            changes = diffs.changes(repository, fork, tip) if ahead and fork else {}
        result = result or Standing(short(refs[0]), ahead, behind, None, tip, fork, changes)
        if not may_be_merged:
            break
        if not ahead:
            is_merged = _had_commits(repository, tip, branch, branch_record, target)
        else:
            is_merged = fork is not None and squashes.was_copied(
                repository, squashes.Branch(branch, tip, fork, changes), target
            )
        if is_merged:
            result.merged_into = short(by_commit[target])
            break
    return result or Standing()


def _divergence(repository: Repository, tip: str, target: str) -> tuple[int, int, str | None]:
    """Return the commits ahead, the commits behind, and the merge base."""
    if tip == target:
        return 0, 0, tip
    listed = diffs.run(repository, "rev-list", "--left-right", "--boundary", f"{tip}...{target}")
    shared = re.findall(r"-(\w+)", listed)
    fork = shared[0] if len(shared) == 1 else repository.ask("merge-base", tip, target)
    return listed.count("<"), listed.count(">"), fork


def _had_commits(
    repository: Repository,
    tip: str,
    branch: str | None,
    branch_record: BranchRecord | None,
    target: str,
) -> bool:
    """Tell whether a branch that `target` contains was merged, or has only kept up with it."""
    if branch_record and branch_record.brought_commits:
        return True
    if tip != target:
        line = diffs.run(repository, "rev-list", "--first-parent", "--parents", target, f"^{tip}")
        if line.rpartition("\n")[2].split()[1:2] != [tip]:
            return True  # It came in from the side, through a merge commit.
    if branch is None:
        return False
    # After a fast-forward only the reflog can tell. A rebase keeps a commit's date and subject.
    reflog = diffs.run(
        repository, *diffs.LOG, "-g", "--format=%H%x00%gs%x00%at %s", HEADS + branch, "--"
    )
    entries = [line.split("\0") for line in reflog.split("\n") if line]
    written = {identity for _, action, identity in entries if AUTHORED.match(action)}
    if not written:
        return False
    since = diffs.run(
        repository, *diffs.LOG, "--format=%at %s", tip, "--not", f"{entries[-1][0]}^@", "--"
    )
    return not written.isdisjoint(since.split("\n"))
