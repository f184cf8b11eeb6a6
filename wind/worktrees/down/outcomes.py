"""Decides what became of a worktree's work: when it is removed, and later from its branch."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from msgspec import Struct, structs

from wind import git
from wind.capture import notes
from wind.capture.recordings import Recording
from wind.model import events
from wind.model.manifest import Manifest
from wind.model.records import Descriptor, Outcome, OwnCommits
from wind.model.tools import Edit
from wind.util import log
from wind.worktrees import branches, kept, merged, remote, worktree
from wind.worktrees.branches import BranchRecord
from wind.worktrees.down import remove
from wind.worktrees.down.remove import Examined
from wind.worktrees.kept import KeptBranch
from wind.worktrees.repository import HEADS, REMOTES, Repository, short
from wind.worktrees.worktree import Worktree


class Verdict(Struct):
    outcome: Outcome
    manifest: Manifest
    sessions: list[Descriptor]  # Empty if no stream has anything of it.
    branch: KeptBranch | None
    commits: OwnCommits | None


def judge(
    repository: Repository, examined: Examined, chosen: Outcome | None, *, has_note: bool
) -> Verdict | None:
    """Decide a connected worktree's outcome, unless the person has `chosen` it."""
    tree, head = examined.tree, examined.head
    manifest = tree.checkout.manifest()
    if manifest is None:
        return None
    name, tip, standing = head.branch, head.commit, examined.standing
    own = _unmerged_commits(repository, name, tip)
    left_tip = repository.refs.get(HEADS + tree.name)
    if not (own or standing.merged_into) and name != tree.name and left_tip:
        name, tip = tree.name, left_tip  # The agent has switched away from the work.
        own, standing = (
            _unmerged_commits(repository, name, tip),
            merged.standing(repository, tip, name),
        )
    pushed_as = _pushed_as(repository, name, own[-1]) if own else []
    if chosen or standing.merged_into:
        outcome = chosen or "merged"
    elif pushed_as:
        outcome = "open"
    elif examined.risks.in_git or examined.risks.submodules:
        outcome = "abandoned"
    else:
        outcome = "open" if own else _outcome_without_commits(repository, examined)
    if outcome == "abandoned" and not chosen and _goes_on(repository, manifest, tree.git_dir):
        outcome = "open"
    is_stored = has_note or worktree.require_record(tree).session_stored
    stored = partial(
        notes.stored_sessions, manifest, None if tree.missing else tree.root, is_stored
    )
    sessions = log.best_effort("an outcome", stored) or []  # Nothing is sent unscrubbed.
    branch = None
    if name and outcome != "merged":
        record = branches.record_of(repository, name)
        branch = KeptBranch(
            name, tip if own else None, record, pushed_as, manifest, sessions, outcome
        )
    look = partial(notes.commits_now, tree.root)
    commits = log.best_effort("own commits", look) if sessions and not tree.missing else None
    return Verdict(outcome, manifest, sessions, branch, commits)


def record(repository: Repository, verdict: Verdict) -> list[str]:
    """Spool a removed worktree's outcome, and remember its branch. Return the reports' ids."""
    outcome, commits = None if verdict.outcome == "open" else verdict.outcome, verdict.commits
    ids = notes.spool_outcome(verdict.sessions, outcome, commits) if outcome or commits else []
    repository.reread()
    if verdict.branch and HEADS + verdict.branch.name in repository.refs:
        kept.add(repository, verdict.branch)
    return ids


def reopen(repository: Repository, tree: Worktree, branch: KeptBranch) -> None:
    """Hand a kept branch's session to the worktree that continues it. It is then open again."""
    worktree.require_record(tree).session_stored = bool(branch.sessions)
    tree.save()
    ids = [] if branch.outcome == "open" else notes.spool_outcome(branch.sessions, "open")
    kept.drop(repository, branch)
    remove.deliver(ids)


def changed(repository: Repository) -> Iterator[tuple[KeptBranch, Outcome]]:
    """Fetch, and yield each kept branch whose outcome is now another.

    It is abandoned once it is deleted unmerged: on the remote or, if it was never pushed, here.
    """
    every = kept.every(repository)
    refs = [ref for one in every for ref in _refs_to_fetch(repository, one)]
    names = {ref.removeprefix(repository.tracking("")) for ref in refs}
    refreshed = remote.refresh(repository, map(short, names)) if every else remote.Refreshed()
    gone = {repository.tracking(name) for name in refreshed.absent}
    for one in every:
        if _is_merged(repository, one):
            yield one, "merged"
            continue
        remotes = set(_remote_refs(repository, one)) - gone
        if refreshed.failure or remotes & repository.refs.keys():
            continue
        is_here = kept.current_name(repository, one) is not None
        if (one.pushed_as or not is_here) and _can_be_abandoned(repository, one):
            yield one, "abandoned"
        elif not is_here:
            kept.drop(repository, one)  # Nothing more can become of it.


def settle(repository: Repository, branch: KeptBranch, outcome: Outcome) -> list[str]:
    """Spool a kept branch's new outcome. Return the reports' ids."""
    ids = notes.spool_outcome(branch.sessions, outcome)
    if outcome == "abandoned" and kept.current_name(repository, branch):  # It may yet be merged.
        kept.save(repository, structs.replace(branch, outcome=outcome))
    else:
        kept.drop(repository, branch)
    return ids


def _unmerged_commits(repository: Repository, branch: str | None, tip: str | None) -> list[str]:
    """List the commits that a branch would bring to its targets, newest first."""
    record = branches.record_of(repository, branch)
    start = [record.start] if record and not record.brought_commits else []
    if tip is None:
        return []
    known = (*merged.targets(repository, branch), *start)
    return repository.run("rev-list", "--ignore-missing", tip, "--not", *known, "--").split()


def _pushed_as(repository: Repository, branch: str | None, first_commit: str) -> list[str]:
    listing = repository.run(
        "for-each-ref", "--format=%(refname)", "--contains", first_commit, REMOTES
    )
    refs = {*listing.split(), repository.tracking(branch or "")}  # It may be rebased since.
    return sorted(refs & repository.refs.keys())


def _outcome_without_commits(repository: Repository, examined: Examined) -> Outcome:
    """Tell work that was undone, or that has gone elsewhere, from a conversation that made none."""
    tree = examined.tree
    reflog = log.best_effort(
        "a reflog", lambda: worktree.log(tree.git_dir, "log", "-g", "--format=%H %gs", "HEAD", "--")
    )
    entries = (line.partition(" ") for line in (reflog or "").split("\n"))
    last = next((sha for sha, _, action in entries if merged.AUTHORED.match(action)), None)
    if last is None:
        edits = (partial(_has_edited, one, tree.root) for one in examined.recordings)
        return "abandoned" if any(log.best_effort("edits", one) for one in edits) else "open"
    if _has_landed(repository, last, None, branches.record_of(repository, tree.name)):
        return "merged"
    return (
        "open"
        if repository.run("for-each-ref", "--contains", last, HEADS, REMOTES)
        else "abandoned"
    )


def _has_edited(recording: Recording, root: Path) -> bool:
    from wind.capture import selecting

    written = selecting.written(recording)
    happened = recording.agent.read(written) if written else ()
    tools = (event.tool() for event in happened if isinstance(event, events.ToolCall))
    changes = (change for tool in tools if isinstance(tool, Edit) for change in tool.changes)
    return any((root / change.path).resolve().is_relative_to(root) for change in changes)


def _goes_on(repository: Repository, manifest: Manifest, git_dir: Path | None) -> bool:
    """Tell whether the session has a checkout other than that of `git_dir`."""
    others = (one for one in worktree.every(repository) if one.git_dir != git_dir)
    paths = (one.checkout for one in others if one.checkout.manifest_path.exists())
    manifests = [log.best_effort("a manifest", checkout.manifest) for checkout in paths]
    return any(one and one.id == manifest.id for one in manifests)


def _refs_to_fetch(repository: Repository, branch: KeptBranch) -> list[str]:
    refs = [
        *_remote_refs(repository, branch),
        *merged.targets(repository, None, branch.branch_record),
    ]
    return [ref for ref in refs if ref.startswith((HEADS, repository.tracking("")))]


def _remote_refs(repository: Repository, branch: KeptBranch) -> list[str]:
    name = kept.current_name(repository, branch) or branch.name
    return list(dict.fromkeys([*branch.pushed_as, repository.tracking(name)]))


def _is_merged(repository: Repository, branch: KeptBranch) -> bool:
    name = kept.current_name(repository, branch)
    tip = branch.tip and git.commit(repository.root, branch.tip)
    if tip and _has_landed(repository, tip, name, branch.branch_record):
        return True
    # It may have been amended or rebased since, here or on the remote.
    refs = [*([HEADS + name] if name else []), *branch.pushed_as]
    later = {repository.refs[ref] for ref in refs if ref in repository.refs} - {tip}
    standing = partial(merged.standing, repository, branch=name, record=branch.branch_record)
    return any(standing(one).merged_into for one in later)


def _has_landed(
    repository: Repository, commit: str, branch: str | None, record: BranchRecord | None
) -> bool:
    """Tell whether a commit that is known to be the branch's own is in one of its targets."""
    own = structs.replace(record or BranchRecord(commit), brought_commits=True)
    return bool(merged.standing(repository, commit, branch, record=own).merged_into)


def _can_be_abandoned(repository: Repository, branch: KeptBranch) -> bool:
    """Tell whether deleting a branch throws work away. A copy of a pull request does not."""
    is_review = branch.branch_record and branch.branch_record.pull_request
    has_work = branch.outcome == "open" and branch.tip and not is_review
    return bool(has_work) and not _goes_on(repository, branch.manifest, None)
