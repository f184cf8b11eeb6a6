"""How a branch stands to those it is meant for: ahead, behind, and merged in any of three ways."""

import re
from collections.abc import Iterator

from msgspec import Struct

from wind import git
from wind.worktrees import branches
from wind.worktrees.branches import Mark
from wind.worktrees.repository import HEADS, REMOTES, Repository, short

TRIAL_MERGES = 40
_MOST_PATHSPECS = 200
_CLOCK_SKEW_SECONDS = 3600
_NO_NETWORK = {"GIT_NO_LAZY_FETCH": "1"}  # In a partial clone, git would fetch what it lacks.
_LOG = ("log", "--no-show-signature", "--no-color", "--no-notes", "--no-follow")
_RAW = ("-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none")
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


def targets(repository: Repository, branch: str | None) -> list[str]:
    """The refs that a branch is meant for; it is counted against the first."""
    mark = branches.mark_of(repository, branch)
    refs = repository.default_refs
    if mark and mark.base:
        name = short(mark.base).partition("/")[2] if mark.base.startswith(REMOTES) else None
        name = name or short(mark.base)
        if name != branch:  # Pushing a branch does not merge it.
            refs = [mark.base, repository.tracking(name), HEADS + name, *refs]
    return [r for r in dict.fromkeys(refs) if r in repository.refs and r != f"{HEADS}{branch}"]


def standing(
    repository: Repository, tip: str | None, branch: str | None, earlier: Standing | None = None
) -> Standing:
    """An `earlier` answer saves some work where only the target has moved."""
    refs = targets(repository, branch)
    if not (tip and refs):
        return Standing()
    mark = branches.mark_of(repository, branch)
    untouched = mark is not None and mark.start == tip and not mark.brought_commits
    may_be_merged = not untouched and branch != repository.default_branch
    by_commit = {repository.refs[ref]: ref for ref in reversed(refs)}
    result = None
    for target in dict.fromkeys(repository.refs[ref] for ref in refs):
        ahead, behind, fork = _divergence(repository, tip, target)
        known = result or earlier
        if known and (known.fork, known.tip) == (fork, tip):
            changes = known.changes
        else:
            changes = _changes(repository, fork, tip) if ahead and fork else {}
        result = result or Standing(short(refs[0]), ahead, behind, None, tip, fork, changes)
        if not may_be_merged:
            break
        if not ahead:
            is_merged = _had_commits(repository, tip, branch, mark, target)
        else:
            is_merged = fork is not None and _was_copied(repository, tip, fork, target, changes)
        if is_merged:
            result.merged_into = short(by_commit[target])
            break
    return result or Standing()


def _divergence(repository: Repository, tip: str, target: str) -> tuple[int, int, str | None]:
    """Commits ahead, commits behind, and the merge base."""
    if tip == target:
        return 0, 0, tip
    listed = _git(repository, "rev-list", "--left-right", "--boundary", f"{tip}...{target}")
    shared = re.findall(r"-(\w+)", listed)
    fork = shared[0] if len(shared) == 1 else repository.ask("merge-base", tip, target)
    return listed.count("<"), listed.count(">"), fork


def _had_commits(
    repository: Repository, tip: str, branch: str | None, mark: Mark | None, target: str
) -> bool:
    """For a branch that `target` contains: was it merged, or has it only kept up?"""
    if mark and mark.brought_commits:
        return True
    if tip != target:
        line = _git(repository, "rev-list", "--first-parent", "--parents", target, f"^{tip}")
        if line.rpartition("\n")[2].split()[1:2] != [tip]:
            return True  # It came in from the side, through a merge commit.
    if branch is None:
        return False
    # After a fast-forward only the reflog can tell. A rebase keeps a commit's date and subject.
    reflog = _git(repository, *_LOG, "-g", "--format=%H%x00%gs%x00%at %s", HEADS + branch, "--")
    entries = [line.split("\0") for line in reflog.split("\n") if line]
    written = {identity for _, action, identity in entries if AUTHORED.match(action)}
    if not written:
        return False
    since = _git(repository, *_LOG, "--format=%at %s", tip, "--not", f"{entries[-1][0]}^@", "--")
    return not written.isdisjoint(since.split("\n"))


def _was_copied(
    repository: Repository, tip: str, fork: str, target: str, changes: dict[str, str]
) -> bool:
    """Whether `target` once held all of `changes`, as it does after a squash or a rebase.

    Contents are compared, not patch ids, which overlook white space.
    """
    if not changes:  # Either it undid its own work, or it took in the target after being squashed.
        parent, *others = _git(repository, "rev-parse", f"{tip}^@").split() or [""]
        earlier = others and repository.ask("merge-base", parent, target)
        if not earlier or earlier == parent:
            return False
        own = _changes(repository, earlier, parent)
        return _was_copied(repository, parent, earlier, target, own)
    if fork == target:
        return False
    held: dict[str, str] = {}
    candidates = []
    for commit, time, touched in _history(repository, fork, target, changes):
        held |= touched
        if held == changes:
            return True
        if len(held) == len(changes):
            candidates.append((commit, time))
    if not candidates:
        return False
    # The target changed other lines of the same files, so only a trial merge can tell.
    written = _git(repository, *_LOG, "-1", "--no-merges", "--first-parent", "--format=%at", tip)
    likely = [one for one, time in candidates if time >= int(written or 0) - _CLOCK_SKEW_SECONDS]
    trials = dict.fromkeys([*likely[:TRIAL_MERGES], candidates[-1][0]])
    return any(_adds_nothing(repository, tip, commit) for commit in trials)


def _changes(repository: Repository, before: str, after: str) -> dict[str, str]:
    """The mode and the content that each changed path ends up with."""
    fields = git.fields(_git(repository, "diff-tree", "-r", *_RAW, before, after))
    return {path: _outcome(entry) for entry, path in zip(fields[::2], fields[1::2], strict=True)}


def _outcome(raw_entry: str) -> str:
    _, mode, _, content, _ = raw_entry.split()
    return f"{mode} {content}"


def _history(
    repository: Repository, fork: str, target: str, paths: dict[str, str]
) -> Iterator[tuple[str, int, dict[str, str]]]:
    """The target's commits since the fork, oldest first, with what each did to `paths`."""
    walk = ("--first-parent", "--diff-merges=first-parent", "--reverse", "--format=%H %ct")
    limit = list(paths) if len(paths) <= _MOST_PATHSPECS else []
    arguments = ("--literal-pathspecs", *_LOG, *_RAW, *walk, target, f"^{fork}", "--", *limit)
    fields = iter(git.fields(_git(repository, *arguments)))
    commits: list[tuple[str, int, dict[str, str]]] = []
    for field in fields:
        if not field.lstrip().startswith(":"):
            commit, time = field.split()
            commits.append((commit, int(time), {}))
        elif (path := next(fields)) in paths:
            commits[-1][2][path] = _outcome(field)
    return (commit for commit in commits if commit[2])


def _adds_nothing(repository: Repository, tip: str, commit: str) -> bool:
    """False on a conflict, and with a git before 2.38, which cannot merge without a checkout."""
    # A driver such as `merge=ours` drops the branch's side, which would pass for nothing to add.
    drivers = (key for key in repository.settings if re.fullmatch(r"merge\..+\.driver", key))
    by_line = [part for key in drivers for part in ("-c", f"{key}=git merge-file %A %O %B")]
    trial = (*by_line, "merge-tree", "--write-tree", commit, tip)
    tree = git.ask(repository.root, *trial, environment=_NO_NETWORK)
    return tree is not None and tree == _git(repository, "rev-parse", f"{commit}^{{tree}}")


def _git(repository: Repository, *arguments: str) -> str:
    return git.run(repository.root, *arguments, environment=_NO_NETWORK)
