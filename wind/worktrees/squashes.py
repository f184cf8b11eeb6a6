"""Tells whether a branch was merged by a squash or a rebase, which leave no link to it.

Contents are compared, not patch ids, which overlook white space.
"""

from collections.abc import Iterator

from msgspec import Struct

from wind.worktrees import diffs
from wind.worktrees.diffs import Changes, Commit
from wind.worktrees.repository import HEADS, Repository

TRIAL_MERGES = 40
EARLIER_VERSIONS = 40
_TRIALS_FOR_EARLIER_VERSION = 3
_CLOCK_SKEW_SECONDS = 3600


class Branch(Struct):
    name: str | None
    tip: str
    fork: str  # Where it parted from the target.
    changes: Changes  # Since then.


def was_copied(repository: Repository, branch: Branch, target: str) -> bool:
    """Tell whether `target` took all of a branch's changes, and none that it has since undone."""
    if not branch.changes:
        before = _before_taking_in(repository, branch, target)
        return before is not None and was_copied(repository, before, target)
    if branch.fork == target:
        return False
    history = diffs.commits_since(repository, branch.fork, target, set(branch.changes))
    candidates = list(_candidates(history, branch.changes))
    landing = _first_to_hold(repository, branch.tip, _likely(repository, branch.tip, candidates))
    return landing is not None and not _undid_merged_work(repository, branch, target, landing)


def _before_taking_in(repository: Repository, branch: Branch, target: str) -> Branch | None:
    """Step back over a merge of the target, after which a squashed branch has no changes."""
    parent, *others = diffs.run(repository, "rev-parse", f"{branch.tip}^@").split() or [""]
    fork = repository.ask("merge-base", parent, target) if others else None
    if not fork or fork == parent:
        return None
    return Branch(None, parent, fork, diffs.changes(repository, fork, parent))


class _Candidate(Struct):
    """A commit of the target's by which it has touched every path of some changes."""

    commit: Commit
    is_exact: bool  # Each of those paths is just as the changes leave it.


def _candidates(history: list[Commit], changes: Changes) -> Iterator[_Candidate]:
    held: Changes = {}
    for commit in history:
        held |= {path: outcome for path, outcome in commit.changes.items() if path in changes}
        if len(held) == len(changes):
            yield _Candidate(commit, held == changes)


def _likely(repository: Repository, tip: str, candidates: list[_Candidate]) -> list[_Candidate]:
    """Limit the trial merges to the commits that followed the branch's last one."""
    if not candidates or any(one.is_exact for one in candidates):
        return [one for one in candidates if one.is_exact]
    last = ("-1", "--no-merges", "--first-parent", "--format=%at", tip)
    since = int(diffs.run(repository, *diffs.LOG, *last) or 0) - _CLOCK_SKEW_SECONDS
    return _sample([one for one in candidates[:-1] if one.commit.time >= since] + candidates[-1:])


def _sample(candidates: list[_Candidate], trials: int = TRIAL_MERGES) -> list[_Candidate]:
    """Keep the first few, the last, and those that need no trial merge."""
    last = len(candidates) - 1
    return [one for n, one in enumerate(candidates) if n < trials or n == last or one.is_exact]


def _first_to_hold(
    repository: Repository, tip: str, candidates: list[_Candidate], base: str | None = None
) -> str | None:
    """Find the first candidate to which merging `tip`, from `base` if given, would add nothing."""
    for one in candidates:
        if one.is_exact or _adds_nothing(repository, tip, one.commit.id, base):
            return one.commit.id
    return None


def _adds_nothing(repository: Repository, tip: str, commit: str, base: str | None) -> bool:
    if base:
        tip, commit = (diffs.trial_commit(repository, one, base) for one in (tip, commit))
    tree = diffs.run(repository, "rev-parse", f"{commit}^{{tree}}")
    return diffs.merged_tree(repository, commit, tip) == tree


def _undid_merged_work(repository: Repository, branch: Branch, target: str, landing: str) -> bool:
    """Tell whether the target took an earlier version of the branch, and not the step from there.

    A commit that only takes something back leaves a branch with changes that the target all has.
    """
    versions = dict(_earlier_versions(repository, branch))
    if not versions:
        return False
    history = diffs.commits_since(
        repository, branch.fork, target, set(branch.changes).union(*versions.values())
    )
    order = {commit.id: number for number, commit in enumerate(history)}

    def worth_trying(changes: Changes, start: int, trials: int) -> list[_Candidate]:
        """Sample the candidates from `start` on, and again from the branch's landing on."""
        later = [one for one in _candidates(history, changes) if order[one.commit.id] >= start]
        landed = [one for one in later if order[one.commit.id] >= order[landing]]
        sampled = _sample(later, trials) + _sample(landed, trials)
        return [one for one in later if one in sampled]

    for version, changes in versions.items():
        candidates = worth_trying(changes, 0, _TRIALS_FOR_EARLIER_VERSION)
        if taken := _first_to_hold(repository, version, candidates):
            step = diffs.changes(repository, version, branch.tip)
            candidates = worth_trying(step, order[taken], TRIAL_MERGES)
            if not _first_to_hold(repository, branch.tip, candidates, version):
                return True
    return False


def _earlier_versions(repository: Repository, branch: Branch) -> Iterator[tuple[str, Changes]]:
    """Yield what the branch was before each recent commit, amend or rebase, as if made on its fork.

    A version of which the tip has every file unchanged is left out: nothing of it was undone.
    """
    recent = f"--max-count={EARLIER_VERSIONS + 1}"
    own = diffs.run(repository, "rev-list", recent, branch.tip, f"^{branch.fork}", "--").split()
    reflog = ("rev-list", "-g", recent, f"{HEADS}{branch.name}", "--")
    replaced = (repository.ask(*reflog) or "").split() if branch.name else []
    for commit in dict.fromkeys(own + replaced):
        if commit in (branch.tip, branch.fork):
            continue
        if repository.ask("merge-base", commit, branch.fork) != branch.fork:
            tree = diffs.merged_tree(repository, branch.fork, commit)
            if tree is None:  # It conflicts with the target, which so cannot have taken it.
                continue
            commit = diffs.trial_commit(repository, tree, branch.fork)
        changes = diffs.changes(repository, branch.fork, commit)
        if not changes.items() <= branch.changes.items():
            yield commit, changes
