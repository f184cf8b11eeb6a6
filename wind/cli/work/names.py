"""Worktree and branch names for the shell to complete. Outside a repository there are none."""

from collections.abc import Callable, Iterable

import click

from wind.util.errors import WindError
from wind.worktrees import worktree
from wind.worktrees.repository import HEADS, Repository, short

Completer = Callable[[click.Context, click.Parameter, str], list[str]]


def _completer(names: Callable[[Repository], Iterable[str]]) -> Completer:
    def complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
        try:
            return sorted({name for name in names(Repository.here()) if name.startswith(typed)})
        except (WindError, OSError):
            return []

    return complete


def _worktrees(repository: Repository) -> list[str]:
    return [one.name for one in worktree.made(repository)]


def _openable(repository: Repository) -> list[str]:
    prefixes = (HEADS, repository.tracking(""))
    names = [ref.removeprefix(p) for ref in repository.refs for p in prefixes if ref.startswith(p)]
    return _worktrees(repository) + names


worktrees = _completer(_worktrees)
worktrees_and_branches = _completer(_openable)
bases = _completer(lambda repository: map(short, repository.refs))
