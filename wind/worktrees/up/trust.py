"""Whether a branch holds a pull request that the person has not trusted yet."""

from wind.worktrees import branches, worktree
from wind.worktrees.branches import BranchRecord
from wind.worktrees.repository import HEADS, Repository, short


def is_strangers(repository: Repository, branch: str, new: BranchRecord | None) -> bool:
    """Tell whether a branch is a pull request, or is built on an untrusted one.

    `new` is the record of a branch yet to be made.
    """
    branch_record = new or branches.record_of(repository, branch)
    if branch_record and branch_record.pull_request:
        return True
    requests = _untrusted_requests(repository)
    if not requests:
        return False
    if branch_record and branch_record.base in requests:
        return True
    tip = new.start if new else HEADS + branch
    accepted = ("--remotes", *repository.default_refs)
    own = repository.run("rev-list", tip, "--not", *accepted, "--").split()
    return not set(requests.values()).isdisjoint(own)


def _untrusted_requests(repository: Repository) -> dict[str, str]:
    """Map the branch of each untrusted pull request, by its ref, to the commit that was fetched."""
    trusted = {one.name for one in worktree.made(repository) if one.record and one.record.trusted}
    names = {short(ref) for ref in repository.refs if ref.startswith(HEADS)} - trusted
    records = {HEADS + name: branches.record_of(repository, name) for name in names}
    return {
        ref: branch_record.start
        for ref, branch_record in records.items()
        if branch_record and branch_record.pull_request
    }
