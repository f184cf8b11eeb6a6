"""A session's own commits as they now stand, whoever made them: the agent, or the person by hand.

`look` asks git on the client. `standing` puts together what it said at different times.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path

from msgspec import Struct

from wind import git
from wind.attribution import made_commits
from wind.model.manifest import Checkout
from wind.model.records import MadeCommit, OwnCommit, OwnCommits, Trace, rfc3339, utc

AT_MOST = 200

_CREATES = re.compile(
    r"commit(?: \((?:initial|amend|cherry-pick)\))?|revert|cherry-pick|am"
    r"|(?:rebase|pull).* \((?:pick|reword|edit|squash|fixup|continue)\)"
)


class Standing(Struct):
    commit: OwnCommit
    trace: str | None = None  # That of the conversation which made it, or what it was made from.
    turn: int | None = None


def look(worktree: Path, scrub: Callable[[str], str]) -> OwnCommits:
    """List the commits that were created in a worktree since it was connected."""
    checkout = Checkout.require(worktree)
    # A reflog has whole seconds. A main checkout's can have earlier work in that same second.
    since = int(checkout.manifest_path.stat().st_mtime) + (checkout.git_dir == checkout.common_dir)
    entries = made_commits.reflog(worktree, f"--max-age={since}", "HEAD")
    created = [x.sha for x in entries if x.time >= since and _CREATES.fullmatch(x.action)]
    if not (shas := list(dict.fromkeys(created))[-AT_MOST:]):
        return OwnCommits()

    def outside(*refs: str) -> set[str]:
        return {*git.run(worktree, "rev-list", "--ignore-missing", *shas, "--not", *refs).split()}

    away = outside("HEAD")
    gone = away and outside("HEAD", "--branches")
    current = []
    if here := [sha for sha in shas if sha not in away]:
        options = ("--no-walk=unsorted", "--no-show-signature", "--encoding=UTF-8", "-z")
        listing = git.run(worktree, "log", *options, "--format=%H %at %s", *here, "--")
        for sha, seconds, subject in (entry.split(" ", 2) for entry in git.fields(listing)):
            authored_at = rfc3339(datetime.fromtimestamp(int(seconds), UTC))
            current.append(OwnCommit(sha, authored_at, scrub(subject)))
    return OwnCommits(current, [sha for sha in shas if sha in gone])


def standing(traces: Iterable[Trace], reported: OwnCommits | None) -> list[Standing]:
    """List the commits of a session's traces and of its reports, the newest first."""
    in_order = sorted(traces, key=lambda trace: utc(trace.metadata.ended_at) or "")
    made = {one.sha: (trace.id, one) for trace in in_order for one in trace.metadata.commits or ()}
    known = OwnCommits([OwnCommit(sha, x.authored_at, x.subject) for sha, (_, x) in made.items()])
    for number, trace in enumerate(in_order, 1):
        known = joined(known, trace.metadata.own_commits or _from_git_log(in_order[:number], known))
    current = joined(known, reported or OwnCommits()).current
    origins = _origins(current, [one for _, one in made.values()])
    found = [
        Standing(x, made[origin.sha][0], origin.turn)
        if (origin := origins.get(x.sha))
        else Standing(x)
        for x in current
    ]
    return sorted(found, key=lambda one: utc(one.commit.authored_at) or "")[::-1]


def joined(earlier: OwnCommits, later: OwnCommits) -> OwnCommits:
    """Join two listings. What either says is gone stays so, in whatever order they come."""
    gone = dict.fromkeys([*earlier.gone, *later.gone])
    again = {one.sha for one in later.current}
    current = [*(one for one in earlier.current if one.sha not in again), *later.current]
    return OwnCommits([one for one in current if one.sha not in gone], list(gone))


def _from_git_log(traces: Sequence[Trace], so_far: OwnCommits) -> OwnCommits:
    """Make do with the log in the last of `traces`, as for one from an earlier wind."""
    last = traces[-1].metadata
    on_branch = [one.metadata for one in traces if one.metadata.branch == last.branch]
    log, base = last.git_log or [], on_branch[0].base_commit
    above = list(takewhile(lambda commit: commit.sha != base, log))
    if len(above) == len(log):  # Then it does not reach back to the start, and proves nothing.
        return OwnCommits()
    known = {one.sha: one for one in so_far.current}
    author = last.provenance.identity and last.provenance.identity.name
    current = [
        known.get(one.sha) or OwnCommit(one.sha, "", one.subject)
        for one in reversed(above)
        if one.sha in known or one.author == author
    ]
    earlier = {one.sha for metadata in on_branch for one in metadata.commits or ()}
    earlier |= {x.sha for one in on_branch if not one.own_commits for x in one.git_log or ()}
    return OwnCommits(current, sorted(earlier - {one.sha for one in log}))


def _origins(current: list[OwnCommit], made: list[MadeCommit]) -> dict[str, MadeCommit]:
    """Match commits to those that a conversation made. Amending and rebasing keep the date."""
    clues: tuple[Callable[[OwnCommit | MadeCommit], object], ...] = (
        lambda one: one.sha,
        lambda one: (utc(one.authored_at), one.subject),
        lambda one: utc(one.authored_at) or one.subject,
    )
    found: dict[str, MadeCommit] = {}
    for clue in clues:
        taken = {utc(one.authored_at) for one in found.values()} if clue is clues[-1] else set()
        free = {clue(one): one for one in made if utc(one.authored_at) not in taken}
        found = {x.sha: free[clue(x)] for x in current if clue(x) in free} | found
    return found
