"""Fetches branches and pull requests, which is all that worktrees need of the network."""

import shlex
from collections.abc import Iterable
from contextlib import suppress

from msgspec import Struct

from wind import git
from wind.util.errors import WindError
from wind.worktrees.repository import HEADS, Repository

ANSWER_SECONDS = 10
FETCH_SECONDS = 300
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
_NO_QUESTIONS = {"GIT_TERMINAL_PROMPT": "0"}
_PULL_REQUEST_REFS = ("refs/pull/{}/head", "refs/merge-requests/{}/head")


class Refreshed(Struct):
    failure: str | None = None  # Why the remote could not be reached.
    absent: set[str] = set()  # Branches that it does not have, whatever is cached here.


def refresh(repository: Repository, branches: Iterable[str] = ()) -> Refreshed:
    """Fetch the remote's default branch and `branches`, as far as it has them."""
    if repository.remote is None:
        return Refreshed()
    wanted = set(branches)
    try:
        default, commits = _remote_heads(repository, wanted)
        if _stale(repository, commits) or default not in (None, repository.remote_default):
            with repository.locked():
                repository.reread()  # Another wind may have fetched while this one waited.
                _fetch(repository, default, _stale(repository, commits))
    except git.GitFailed as error:
        return Refreshed(error.reason)
    return Refreshed(absent=wanted - commits.keys())


def fetch_commit(repository: Repository, commit: str, branch: str | None) -> str | None:
    """Fetch a commit if any remote has it: with its branch, or else by its id.

    Return why the usual remote could not be reached, if so.
    """
    is_name = (
        branch and branch.isprintable() and repository.ask("check-ref-format", "--branch", branch)
    )
    failure = refresh(repository, [str(branch)] if is_name else []).failure
    for name in repository.remotes:
        if not ((failure and name == repository.remote) or git.commit(repository.root, commit)):
            arguments = (*_FETCH, "--no-auto-gc", "--", name, commit)
            with suppress(git.GitFailed), repository.locked():
                git.run(
                    repository.root, *arguments, environment=_NO_QUESTIONS, timeout=FETCH_SECONDS
                )
    return failure


def pull_request(repository: Repository, number: int) -> tuple[str, str, str]:
    """Fetch a pull request, and return its commit, its remote and its ref there."""
    if repository.remote is None:
        raise WindError("--pr needs a remote", hint="add one: git remote add origin URL")
    refs = [shape.format(number) for shape in _PULL_REQUEST_REFS]
    # In a fork, the requests are those of the repository that it was forked from.
    remote = "upstream" if "upstream" in repository.remotes else repository.remote
    try:
        offered = _parse(repository.run("ls-remote", "--", remote, *refs))
        ref = next((ref for ref in refs if ref in offered), None)
        if ref is None:
            raise WindError(f"{remote} has no pull request {number}", hint="check the number")
        landing = f"refs/wind/incoming/{number}"
        with repository.locked():
            repository.run(*_FETCH, "--", remote, f"+{ref}:{landing}")
            commit = repository.run("rev-parse", landing)
            repository.run("update-ref", "-d", landing)
    except git.GitFailed as error:
        raise WindError(
            f"pull request {number} could not be fetched: {error.reason}",
            hint=f"see that this works: {shlex.join(['git', 'fetch', remote])}",
        ) from None
    return commit, remote, ref


def _remote_heads(repository: Repository, wanted: set[str]) -> tuple[str | None, dict[str, str]]:
    """Ask the remote for its default branch, and for the commits of that and of `wanted`."""

    def listing(option: str, names: set[str], *more: str) -> str:
        patterns = [*more, *(HEADS + name for name in names)]
        arguments = ("ls-remote", option, "--", repository.remote or "", *patterns)
        return git.run(
            repository.root, *arguments, environment=_NO_QUESTIONS, timeout=ANSWER_SECONDS
        )

    default = repository.remote_default
    names = wanted | set(filter(None, [repository.default_branch]))
    # With --heads, a server leaves out its pull requests, of which it may have very many.
    offered = _parse(listing("--heads", names)) if default else {}
    if f"{HEADS}{default}" not in offered:
        answer = listing("--symref", names, "HEAD")
        offered, default = _parse(answer), None
        if answer.startswith(f"ref: {HEADS}") and "HEAD" in offered:
            default = answer.partition("\t")[0].removeprefix(f"ref: {HEADS}")
            offered[HEADS + default] = offered["HEAD"]
            names.add(default)
    return default, {name: offered[HEADS + name] for name in names if HEADS + name in offered}


def _parse(listing: str) -> dict[str, str]:
    pairs = (line.partition("\t") for line in listing.split("\n") if not line.startswith("ref: "))
    return {ref: commit for commit, _, ref in pairs}


def _stale(repository: Repository, commits: dict[str, str]) -> list[str]:
    cached = repository.refs
    return [name for name in commits if cached.get(repository.tracking(name)) != commits[name]]


def _fetch(repository: Repository, default: str | None, branches: list[str]) -> None:
    if branches:
        specs = [f"+{HEADS}{name}:{repository.tracking(name)}" for name in branches]
        arguments = (*_FETCH, "--no-auto-gc", "--", repository.remote or "", *specs)
        git.run(repository.root, *arguments, environment=_NO_QUESTIONS, timeout=FETCH_SECONDS)
    if default and default != repository.remote_default:
        repository.run("symbolic-ref", repository.tracking("HEAD"), repository.tracking(default))
    repository.reread()
