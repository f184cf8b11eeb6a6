"""Chooses the commit at which a hand-off begins, and finds what of the work it lacks."""

import re

from msgspec import Struct

from wind import git
from wind.handoff.history import History
from wind.model.records import Commit, Uncommitted
from wind.search.quoting import one_line
from wind.util.errors import WindError
from wind.worktrees import remote
from wind.worktrees.branches import BranchRecord
from wind.worktrees.repository import HEADS, Repository
from wind.worktrees.up import start
from wind.worktrees.up.start import Start

LISTED = 20
_SHA = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")


class Beginning(Struct):
    start: Start
    missing: list[str]  # Each names something that the conversation had, and `start` lacks.
    changed: list[str]  # The files that differ between the conversation's first commit and last.


def choose(repository: Repository, name: str, history: History, base: str | None) -> Beginning:
    """Start at `base`, else at the conversation's commit, else as near to that as can be had."""
    metadata = history.source.trace.metadata
    wanted = [one for one in _ancestry(history) if _SHA.fullmatch(one.sha)]
    failure = None
    if wanted and not git.commit(repository.root, wanted[0].sha):
        failure = remote.fetch_commit(repository, wanted[0].sha, metadata.branch)
    listing = ("rev-list", "--ignore-missing", "--no-walk=unsorted", *(one.sha for one in wanted))
    present = (repository.ask(*listing, "--") or "").split() if wanted else []
    if base is not None or not present:
        chosen = start.choose(repository, name, base, None)
    else:
        chosen = start.at_commit(repository, name, present[0], follows=metadata.branch == name)
    tip = chosen.branch_record.start if chosen.branch_record else repository.refs[HEADS + name]
    if not _is_own(history) or (base is None and _has_unknown_commits(repository, tip, history)):
        _distrust(name, chosen.branch_record)

    beyond = repository.run("rev-list", *present, "--not", tip, "--").split() if present else []
    lacked = [one for one in wanted if one.sha in beyond or one.sha not in present]
    missing = [one_line(f"commit {one.sha[:10]} {one.subject[:100]}") for one in lacked[:LISTED]]
    if lacked[LISTED:]:
        missing.append("and more commits before those")
    if failure and wanted[0].sha not in present:
        missing.append(f"anything new on {repository.remote}, which is out of reach ({failure})")
    if not wanted:
        missing.append("its commit, which the trace does not name")
    if not present and metadata.repository not in (None, git.repository(repository.root)):
        missing.append(one_line(f"its repository, which is {str(metadata.repository)[:200]}"))
    changed = _changed(repository, metadata.base_commit, wanted[0].sha) if wanted else None
    left = uncommitted(history, changed)
    missing += [f"uncommitted work in {one_line(path)}" for path in left.paths[:LISTED]]
    if (more := left.count - len(left.paths[:LISTED])) > 0:
        missing.append(f"and uncommitted work in {more:,} more")
    return Beginning(chosen, missing, changed or [])


def commit_of(history: History) -> str | None:
    return next((one.sha for one in _ancestry(history)), None)


def uncommitted(history: History, committed: list[str] | None) -> Uncommitted:
    """List the work that was in no commit: as git said at the end, or else as the edits show."""
    source, work = history.source, history.work[-1]
    if source.turn is None and source.trace.metadata.uncommitted:
        return source.trace.metadata.uncommitted
    in_commits = set(work.edited if committed is None else committed) - work.edited_since_commit
    paths = [path for path in work.edited if path not in in_commits]
    return Uncommitted(len(paths), paths)


def _ancestry(history: History) -> list[Commit]:
    """List the commit at which the history ends, and then those known to have come before it."""
    source, commit = history.source, history.work[-1].commit
    metadata, log = source.trace.metadata, source.trace.metadata.git_log or []
    if source.turn is None and log:
        return log
    shas = [one.sha for one in log]
    if commit in shas:
        return log[shas.index(commit) :]
    subjects = {one.sha: one.subject for one in metadata.commits or ()}
    known = dict.fromkeys(filter(None, [commit, metadata.base_commit]))
    return [Commit(sha, "", subjects.get(sha, "")) for sha in known]


def _changed(repository: Repository, first: str | None, last: str) -> list[str] | None:
    if not _SHA.fullmatch(first or ""):
        return None
    try:
        names = ("diff-tree", "-r", "-z", "--name-only", "--no-renames")
        return git.fields(repository.run(*names, str(first), last, "--"))
    except git.GitFailed:  # One of them is not here.
        return None


def _is_own(history: History) -> bool:
    """Tell whether the person held the whole conversation, before any earlier hand-off too."""
    return all(one.is_own for one in history.sources) and not history.sources[0].shape.continues


def _has_unknown_commits(repository: Repository, tip: str, history: History) -> bool:
    """Tell whether a commit is on no branch, and not the conversation's, as a pull request's is."""
    made = {x.sha for one in history.sources for x in one.trace.metadata.commits or ()}
    loose = repository.run("rev-list", tip, "--not", "--branches", "--remotes", "--").split()
    return not made.issuperset(loose)


def _distrust(name: str, branch_record: BranchRecord | None) -> None:
    if branch_record is None:
        raise WindError(f"branch {name} exists already", hint="choose another name")
    branch_record.handed_over = True
