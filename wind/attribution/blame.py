"""Finds the conversations behind a commit, or behind one line."""

import re
from collections.abc import Container
from functools import partial
from pathlib import Path

from msgspec import Struct, structs

from wind import git
from wind.attribution import distinctiveness, fingerprints, linking
from wind.attribution.linking import Evidence, Link, Linker
from wind.git import changes
from wind.git.changes import Change
from wind.util import notebooks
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
    history_cut: bool = False  # The clone lacks the commits that would tell.


def of_commit(linker: Linker, directory: Path, sha: str) -> Answer:
    """Find the conversations behind a commit or, for a merge, behind those that it brought in."""
    [change] = linker.read([sha])
    behind = [change]
    if len(change.parents) > 1:
        brought = f"{change.parents[0]}..{sha}"
        listing = git.run(directory, "rev-list", "--no-merges", f"-{MERGED_AT_MOST}", brought, "--")
        behind = linker.read(listing.split())
        if changes.is_cut_short(directory, behind):
            return Answer(sha, change.subject, None, [], history_cut=True)
    matches = [match(linker, link, one.sha) for one in behind for link in linker.links(one)]
    return Answer(sha, change.subject, None, matches, change.is_cut)


def of_line(linker: Linker, path: Path, number: int) -> Answer:
    if not path.is_file():
        raise WindError(f"{path} is neither a commit nor a file", hint="give COMMIT or FILE:LINE")
    lines = path.read_bytes().decode("utf-8-sig", "replace").removesuffix("\n").split("\n")
    if not 1 <= number <= len(lines):
        raise WindError(f"{path.name} has no line {number}", hint=f"it has {len(lines)}")
    text = lines[number - 1]
    change, name = _origin(linker, path, number, lines)
    if change.is_cut:  # The line is from that commit or from any before it.
        return Answer(None, None, text, [], history_cut=True)
    own = linking.distinctive_lines(change)
    if notebooks.is_notebook(path.name):
        held = [x for x in map(fingerprints.of, notebooks.decoded(text)) if x and x in own]
        witnesses = held
    else:
        held = [key] if (key := fingerprints.of(text) or "") in own else []
        witnesses = held or _neighbours(lines, number, own)

    in_file = structs.replace(change, files=[file for file in change.files if file.path == name])
    wrote = linker.writers(in_file, {one: own[one] for one in witnesses})
    wrote = {trace: its for trace, its in wrote.items() if its.keys() == set(witnesses)}
    links = linker.links(change)
    linked = [link for link in links if link.trace.id in wrote]
    chosen = [link for link in linked if witnesses[0] in link.lines] or linked[:1]
    if not chosen and len(wrote) == 1:
        is_telling = distinctiveness.weight(own[one] for one in held) >= ENOUGH_FOR_A_LINE
        chosen = [linker.link_of(*one) for one in wrote.items() if is_telling]
    for link in chosen:
        link.turn = wrote[link.trace.id][witnesses[0]]
    # An agent that commits everything also commits what the person typed. If its tools wrote the
    # commit's other lines and not this one, this one is not shown to be its own.
    made = [link for link in links if link.evidence != "lines" and not (link.lines and witnesses)]
    matches = [match(linker, link, change.sha or None) for link in chosen or made]
    return Answer(change.sha or None, change.subject if change.sha else None, text, matches)


def _neighbours(lines: list[str], number: int, own: Container[str | None]) -> list[str]:
    """Fingerprint the nearest of `own` on each side of a line that says nothing, like a brace."""
    sides = lines[: number - 1][: -NEIGHBOURS - 1 : -1], lines[number : number + NEIGHBOURS]
    nearest = (next((x for x in map(fingerprints.of, side) if x in own), None) for side in sides)
    return [one for one in nearest if one]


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


def _origin(linker: Linker, path: Path, number: int, lines: list[str]) -> tuple[Change, str]:
    """Find the commit that added the line, through any moves, or else the uncommitted change.

    Also return the name that the line's file had there.
    """
    ask, committed = partial(git.ask, path.parent), ""
    if ask("--literal-pathspecs", "ls-tree", "HEAD", "--", path.name):
        committed = git.run(path.parent, "show", f"HEAD:./{path.name}")
    options = ("--porcelain", "-w", "-M", "-C", f"-L{number},{number}")
    blame = ("-c", "core.quotePath=true", "blame", *options)
    # blame.ignoreRevsFile is often set for all repositories, and git fails where there is none.
    # It also fails for a new file. Any other failure must not make old lines look new.
    again = partial(git.run, path.parent) if committed else ask
    found = ask(*blame, "--", path.name) or again(*blame, "--no-ignore-revs-file", "--", path.name)
    if found and not re.fullmatch("0+", blamed := found.split()[0]):
        name = found.partition("\nfilename ")[2].partition("\n")[0]
        return linker.read([blamed])[0], changes.unquoted(name)
    name = (ask("rev-parse", "--show-prefix") or "") + path.name
    return linker.uncommitted(name, "\n".join(lines), committed), name
