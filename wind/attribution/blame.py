"""Finds the conversations behind a commit, or behind one line."""

import re
from functools import partial
from pathlib import Path

from msgspec import Struct

from wind import git
from wind.attribution import distinctiveness, fingerprints, linking
from wind.attribution.linking import Evidence, Link, Linker
from wind.git.changes import Change
from wind.util.errors import WindError

ENOUGH_FOR_A_LINE = 4
NEIGHBOURS = 5
MERGED_AT_MOST = 500


class Match(Struct):
    trace: str
    evidence: Evidence
    commit: str | None  # None for a line that is not committed yet.
    lines: int
    turn: int
    prompt: str | None
    model: str | None
    person: str
    agent: str
    conversation: str
    session: str
    branch: str | None
    time: str | None


class Answer(Struct):
    commit: str | None
    subject: str | None
    line: str | None
    matches: list[Match]


def of_commit(linker: Linker, directory: Path, sha: str) -> Answer:
    """Find the conversations behind a commit or, for a merge, behind those that it brought in."""
    [change] = linker.read([sha])
    behind = [change]
    if len(change.parents) > 1:
        brought = f"{change.parents[0]}..{sha}"
        listing = git.run(directory, "rev-list", "--no-merges", f"-{MERGED_AT_MOST}", brought, "--")
        behind = linker.read(listing.split())
    matches = [match(linker, link, one.sha) for one in behind for link in linker.links(one)]
    return Answer(sha, change.subject, None, matches)


def of_line(linker: Linker, path: Path, number: int) -> Answer:
    if not path.is_file():
        raise WindError(f"{path} is neither a commit nor a file", hint="give COMMIT or FILE:LINE")
    lines = path.read_bytes().decode("utf-8-sig", "replace").removesuffix("\n").split("\n")
    if not 1 <= number <= len(lines):
        raise WindError(f"{path.name} has no line {number}", hint=f"it has {len(lines)}")
    text = lines[number - 1]
    change = _origin(linker, path, number, lines)
    sha = change.sha or None
    own = linking.distinctive_lines(change)
    key = fingerprints.of(text) or ""
    # A brace or an import says nothing, so go by the nearest distinctive line on each side.
    sides = lines[: number - 1][: -NEIGHBOURS - 1 : -1], lines[number : number + NEIGHBOURS]
    nearest = (next((x for x in map(fingerprints.of, side) if x in own), None) for side in sides)
    witnesses = [key] if key in own else [one for one in nearest if one]

    links = linker.links(change)
    chosen = [link for link in links if witnesses and all(one in link.lines for one in witnesses)]
    if not chosen and key in own and distinctiveness.weight([text]) >= ENOUGH_FOR_A_LINE:
        wrote = linker.writers(change, {key: text})
        chosen = [linker.link_of(*wrote.popitem())] if len(wrote) == 1 else []
    for link in chosen:
        link.turn = link.lines[witnesses[0]]
    # An agent that commits everything also commits what the person typed. If its tools wrote the
    # commit's other lines and not this one, this one is not shown to be its own.
    made = [link for link in links if link.evidence != "lines" and not (link.lines and witnesses)]
    matches = [match(linker, link, sha) for link in chosen or made]
    return Answer(sha, change.subject if sha else None, text, matches)


def match(linker: Linker, link: Link, commit: str | None) -> Match:
    trace, head = link.trace, linker.head(link.trace.id, link.turn)
    return Match(
        trace=trace.id,
        evidence=link.evidence,
        commit=commit,
        lines=len(link.lines),
        turn=link.turn,
        prompt=head.prompt,
        model=head.model or trace.metadata.model,
        person=link.listed.person(),
        agent=trace.metadata.provenance.harness.name,
        conversation=trace.conversation,
        session=trace.session,
        branch=trace.metadata.branch,
        time=trace.metadata.started_at,
    )


def _origin(linker: Linker, path: Path, number: int, lines: list[str]) -> Change:
    """Find the commit that added the line, through any moves, or else the uncommitted change."""
    options = ("--porcelain", "-w", "-M", "-C", f"-L{number},{number}")
    blame = partial(git.ask, path.parent, "blame", *options)
    # blame.ignoreRevsFile is often set for all repositories, and git fails where there is none.
    found = blame("--", path.name) or blame("--no-ignore-revs-file", "--", path.name)
    blamed = (found or "0").split()[0]
    if not re.fullmatch("0+", blamed):
        return linker.read([blamed])[0]
    return linker.uncommitted(lines, git.ask(path.parent, "show", f"HEAD:./{path.name}") or "")
