"""Gathers the rows of `wind ls`. It reads only this machine, and changes no checkout."""

import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import permutations

from msgspec import Struct

from wind.capture import activity
from wind.capture.resting import Catalog
from wind.model.records import Tokens, rfc3339
from wind.util.errors import WindError, explain
from wind.worktrees import branches, merged, quick_status, worktree
from wind.worktrees.repository import Repository
from wind.worktrees.up import launch
from wind.worktrees.worktree import Head, Worktree

_NEEDS_PERSON = ("waiting", "failed", "idle")


class Overlap(Struct):
    name: str
    files: list[str]


class Row(Struct):
    """One worktree's line on the board. Its fields are the keys of `wind ls --json`."""

    name: str
    path: str
    repository: str
    branch: str | None
    state: str = "idle"
    since: str | None = None  # When that state began.
    last_message: str | None = None
    agent: str | None = None
    base: str | None = None
    ahead: int = 0
    behind: int = 0
    uncommitted: int = 0
    merged: bool = False
    tokens: Tokens | None = None
    unsent: int = 0
    live: bool = False  # Whether a server gets each turn as it ends.
    overlaps: list[Overlap] = []
    port: int | None = None
    session: str | None = None
    issue: int | None = None
    pull_request: int | None = None
    made_by_wind: bool = False
    current: bool = False
    problem: str | None = None

    @property
    def needs_person(self) -> bool:
        """Whether its agent waits, has failed, or has answered and is still there."""
        return self.state in _NEEDS_PERSON and (self.state != "idle" or bool(self.last_message))


def rows(repository: Repository) -> list[Row]:
    """Make a row for each worktree that wind made, and any other checkout that is connected."""
    trees = [t for t in worktree.every(repository) if t.record or t.checkout.is_connected]
    if not trees:
        return []
    heads = worktree.heads(repository)
    merged.targets(repository, None)  # Reads the refs once, before the threads all ask for them.
    trees.sort(key=lambda tree: (tree.record is not None, _natural_sort_key(tree.name)))
    listed = [_row(repository, tree, heads.get(tree.root, Head())) for tree in trees]

    def changes(row: Row, tree: Worktree) -> set[str]:
        with _catching_problem(row):
            return _add_changes(row, repository, tree, heads.get(tree.root, Head()))
        return set()

    with ThreadPoolExecutor(2 * (os.cpu_count() or 1)) as pool:
        pending = pool.map(changes, listed, trees)
        catalog = Catalog()  # This part is done while git is busy.
        for row, tree in zip(listed, trees, strict=True):
            with _catching_problem(row):
                _add_activity(row, tree, catalog)
        catalog.save()
        changed = list(zip(listed, pending, strict=True))
    for (row, ours), (other, theirs) in permutations(changed, 2):
        if both := ours & theirs:
            row.overlaps.append(Overlap(other.name, sorted(both)))
    return by_urgency(listed)


def by_urgency(listed: list[Row]) -> list[Row]:
    """Put first those that need the person, each state's longest wait first."""

    def urgency(row: Row) -> tuple[int, str]:
        if row.needs_person:
            return _NEEDS_PERSON.index(row.state), row.since or ""
        return len(_NEEDS_PERSON), ""

    return sorted(listed, key=urgency)


def _time(seconds: float | None) -> str | None:
    return rfc3339(datetime.fromtimestamp(seconds, UTC)) if seconds else None


def _natural_sort_key(name: str) -> list[str]:
    """Make a sort key that orders numbers by value, so that issue-9 comes before issue-10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


@contextmanager
def _catching_problem(row: Row) -> Iterator[None]:
    """Record a failure as the row's problem, so that one broken worktree hides no others."""
    try:
        yield
    except (WindError, OSError) as error:
        row.problem = str(explain(error))


def _row(repository: Repository, tree: Worktree, head: Head) -> Row:
    branch_record = branches.record_of(repository, head.branch)
    return Row(
        tree.name,
        str(tree.root),
        str(repository.root),
        head.branch,
        agent=tree.record.agent if tree.record else None,
        port=tree.record.port if tree.record else None,
        pull_request=branch_record.pull_request if branch_record else None,
        made_by_wind=tree.record is not None,
        current=repository.standing_in is not None and repository.standing_in.root == tree.root,
    )


def _add_activity(row: Row, tree: Worktree, catalog: Catalog) -> None:
    row.state = "ended" if row.agent else "idle"
    found = activity.Activity()
    if manifest := tree.checkout.manifest():
        found = activity.of(manifest.id, tree.root, catalog)
        row.session, row.issue, row.live = manifest.id, manifest.issue, manifest.live
        row.tokens, row.unsent = found.tokens, found.unsent
        row.state, row.agent = found.state or row.state, found.agent or row.agent
        row.since, row.last_message = _time(found.since), found.last_message
    if not found.is_open and (launched := launch.running(tree)):
        latest = max(launched, key=lambda one: one.time)
        if row.state != "failed" or latest.time > (found.since or 0):  # Else it is exiting.
            row.state, row.agent = "running", latest.agent  # No hook event says more.
            row.since, row.last_message = _time(latest.time), None
    if tree.missing:
        row.state, row.since = "missing", None
        if tree.out_of_reach:
            row.problem = "its folder is out of reach, perhaps on a drive that is not there"


def _add_changes(row: Row, repository: Repository, tree: Worktree, head: Head) -> set[str]:
    """Fill in the row's git status, and return the changed files that are not merged yet."""
    standing = quick_status.standing(repository, tree.checkout, head)
    row.base, row.ahead, row.behind = standing.base, standing.ahead, standing.behind
    row.merged = standing.merged_into is not None
    if tree.missing:
        return set()
    uncommitted = quick_status.uncommitted(tree)
    row.uncommitted = len(uncommitted)
    return {*uncommitted, *(() if row.merged else standing.changes)}
