"""Where the branch for a new worktree comes from."""

import shlex

from msgspec import Struct

from wind import git
from wind.util.errors import WindError
from wind.worktrees import branches, remote, worktree
from wind.worktrees.branches import BranchRecord
from wind.worktrees.repository import HEADS, REMOTES, Repository, short


class Start(Struct):
    story: str  # Tells the person where the branch comes from.
    branch_record: BranchRecord | None = None  # For the branch to make; None if it exists.
    upstream: tuple[str, str] | None = None
    warning: str | None = None


def choose(repository: Repository, name: str, base: str | None, pull_request: int | None) -> Start:
    if HEADS + name in repository.refs:
        return _existing(repository, name, base, pull_request)
    _require_free(repository, name)
    if pull_request is not None:
        commit, source, ref = remote.pull_request(repository, pull_request)
        branch_record = BranchRecord(commit, None, _is_ahead(repository, commit), pull_request)
        return Start(f"Pull request {pull_request} of {source}.", branch_record, (source, ref))
    if base is not None:
        return _from_base(repository, base)
    refreshed = remote.refresh(repository, [name])
    return _from_remote(repository, name, refreshed) or _from_default(repository, refreshed)


def at_commit(repository: Repository, name: str, commit: str, *, follows: bool) -> Start:
    """Start at `commit`. With `follows`, the remote's branch of that name is the upstream."""
    if repository.refs.get(HEADS + name) == commit:
        return _existing(repository, name, None, None)
    if HEADS + name in repository.refs:
        raise WindError(
            f"branch {name} exists already, at another commit", hint="choose another name"
        )
    _require_free(repository, name)
    remote_name = repository.remote if repository.tracking(name) in repository.refs else None
    return Start(
        f"A new branch from commit {commit[:10]}.",
        BranchRecord(commit, brought_commits=_is_ahead(repository, commit)),
        (remote_name, HEADS + name) if remote_name and follows else None,
    )


def require_pull_request(repository: Repository, name: str, number: int | None) -> None:
    branch_record = branches.record_of(repository, name)
    if number is not None and not (branch_record and branch_record.pull_request == number):
        raise WindError(
            f"{name} exists already, and is not pull request {number}", hint="choose another name"
        )


def _require_free(repository: Repository, name: str) -> None:
    for other in (short(ref) for ref in repository.refs if ref.startswith(HEADS)):
        if other.startswith(f"{name}/") or name.startswith(f"{other}/"):
            raise WindError(
                f"git cannot have a branch {name} beside the branch {other}",
                hint="choose another name",
            )
    owner, _, rest = name.partition("/")
    if rest and owner in repository.remotes:
        raise WindError(
            f"a branch named {name} would hide the one on {owner}",
            hint=f"to work on that one: {shlex.join(['wind', 'up', rest])}",
        )


def _existing(
    repository: Repository, name: str, base: str | None, pull_request: int | None
) -> Start:
    with repository.locked():
        all_heads = worktree.heads(repository)
    for path, head in all_heads.items():
        if head.branch == name:
            raise WindError(
                f"branch {name} is already checked out in {path}",
                hint="choose another name, or run `wind connect` there"
                if path.exists()
                else "that folder is gone; `git worktree prune` lets the branch go",
            )
    if base is not None:
        raise WindError(f"branch {name} exists already", hint="leave --base out to open it")
    require_pull_request(repository, name, pull_request)
    if pull_request is not None:
        return Start(f"Pull request {pull_request} as you left it; `git pull` brings what is new.")
    return Start("The branch was here already.")


def _from_base(repository: Repository, base: str) -> Start:
    place = repository.standing_in.root if repository.standing_in else repository.root
    on_remote = repository.tracking(base.removeprefix(f"{repository.remote}/"))
    refreshed = remote.Refreshed()
    if base.startswith(f"{repository.remote}/") or not git.commit(place, base):
        refreshed = remote.refresh(repository, [on_remote.removeprefix(repository.tracking(""))])
    commit = git.commit(place, base)
    if commit:
        ref = git.ask(place, "rev-parse", "--verify", "--quiet", "--symbolic-full-name", base)
    elif on_remote in repository.refs:
        commit, ref = repository.refs[on_remote], on_remote
    else:
        unreached = f", and {repository.remote} is out of reach" if refreshed.failure else ""
        raise WindError(f"{base} names no commit{unreached}", hint="check it, or fetch it first")
    ref = ref if ref in repository.refs else None
    shown = short(ref) if ref else base
    warning = _offline(repository, shown, refreshed)
    return Start(f"A new branch from {shown}.", BranchRecord(commit, ref), warning=warning)


def _from_remote(repository: Repository, name: str, refreshed: remote.Refreshed) -> Start | None:
    others = [one for one in repository.remotes if one != repository.remote]
    first = [repository.remote] if repository.remote and name not in refreshed.absent else []
    for source in first + others:
        if commit := repository.refs.get(f"{REMOTES}{source}/{name}"):
            return Start(
                f"The branch follows {source}/{name}.",
                BranchRecord(commit, brought_commits=_is_ahead(repository, commit)),
                (source, HEADS + name),
                _offline(repository, f"{source}/{name}", refreshed),
            )
    return None


def _from_default(repository: Repository, refreshed: remote.Refreshed) -> Start:
    """Start a branch from the default one, with no upstream, so that a push cannot land there."""
    refs = repository.default_refs
    commit = repository.refs[refs[0]] if refs else git.commit(repository.root, "HEAD")
    if commit is None:
        raise WindError(
            "this repository has no commits yet",
            hint="make one first: git commit --allow-empty -m 'First commit'",
        )
    shown = short(refs[0]) if refs else "HEAD"
    story = f"A new branch from {shown}."
    differs = refs[1:] and repository.refs[refs[1]] != commit
    if differs and repository.ask("rev-list", "-1", refs[1], f"^{commit}", "--"):
        story += f" Your {short(refs[1])} has more: --base {short(refs[1])} starts there."
    return Start(story, BranchRecord(commit), warning=_offline(repository, shown, refreshed))


def _offline(repository: Repository, shown: str, refreshed: remote.Refreshed) -> str | None:
    return refreshed.failure and (
        f"could not fetch from {repository.remote}, so this is the cached {shown}"
        f" ({refreshed.failure})"
    )


def _is_ahead(repository: Repository, commit: str) -> bool:
    return bool(repository.ask("rev-list", "-1", commit, "--not", *repository.default_refs, "--"))
