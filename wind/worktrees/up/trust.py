"""Whether a branch holds a pull request or a hand-off that the person has not trusted yet."""

from wind.worktrees import branches, worktree
from wind.worktrees.branches import BranchRecord
from wind.worktrees.repository import HEADS, Repository, short


def is_strangers(repository: Repository, branch: str, new: BranchRecord | None) -> bool:
    """Tell whether a branch is someone else's, or is built on an untrusted one that is.

    `new` is the record of a branch yet to be made.
    """
    branch_record = new or branches.record_of(repository, branch)
    if branch_record and branch_record.is_strangers:
        return True
    untrusted = _untrusted(repository)
    if not untrusted:
        return False
    if branch_record and branch_record.base in untrusted:
        return True
    tip = new.start if new else HEADS + branch

    def has_any(starts: set[str], *accepted: str) -> bool:
        listing = ("rev-list", tip, "--not", *accepted, *repository.default_refs, "--")
        return bool(starts) and not starts.isdisjoint(repository.run(*listing).split())

    # A pull request is accepted once a remote's branch has it, but a hand-off's comes from one.
    requests = {one.start for one in untrusted.values() if one.pull_request}
    handed_over = {one.start for one in untrusted.values() if one.handed_over}
    return has_any(requests, "--remotes") or has_any(handed_over)


def _untrusted(repository: Repository) -> dict[str, BranchRecord]:
    """Map each untrusted branch of a stranger's, by its ref, to its record."""
    trusted = {one.name for one in worktree.made(repository) if one.record and one.record.trusted}
    names = {short(ref) for ref in repository.refs if ref.startswith(HEADS)} - trusted
    records = {HEADS + name: branches.record_of(repository, name) for name in names}
    return {ref: one for ref, one in records.items() if one and one.is_strangers}
