"""Whether a branch holds a pull request that the person has not trusted yet."""

from wind.worktrees import branches, worktree
from wind.worktrees.branches import BranchRecord
from wind.worktrees.repository import HEADS, Repository, short


def is_strangers(repository: Repository, branch: str, new: BranchRecord | None) -> bool:
    """So is one that is built on a request. `new` is the mark of a branch yet to be made."""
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
    """The ref of each one's branch, and the commit that was fetched."""
    trusted = {one.name for one in worktree.made(repository) if one.record and one.record.trusted}
    names = {short(ref) for ref in repository.refs if ref.startswith(HEADS)} - trusted
    marks = {HEADS + name: branches.record_of(repository, name) for name in names}
    return {
        ref: branch_record.start
        for ref, branch_record in marks.items()
        if branch_record and branch_record.pull_request
    }
