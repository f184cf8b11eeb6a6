"""Finds the conversations behind a commit, or behind lines of a file."""

import re
from collections.abc import Container, Iterator
from functools import partial
from itertools import groupby
from pathlib import Path

from msgspec import Struct, structs

from wind import git
from wind.attribution import distinctiveness, fingerprints, linking
from wind.attribution.linking import Evidence, Link, Linker
from wind.git import changes
from wind.git.changes import Change
from wind.model.records import Outcome
from wind.util import notebooks
from wind.util.errors import WindError

ENOUGH_FOR_A_LINE = 4
NEIGHBOURS = 5
MERGED_AT_MOST = 500
NOTE_LENGTH = 1000

_BLAMED = re.compile(r"^([0-9a-f]{40,64}) \d+ (\d+).*\n(?:.*\n)*?filename (.*)", re.MULTILINE)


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
    conclusion: str | None
    outcome: Outcome
    note: str | None  # The last one on its session.
    stream: str | None = None


class Run(Struct):
    """Neighbouring lines with the same turns behind them, or with none."""

    first: int
    last: int
    matches: list[Match]
    history_cut: bool


class Answer(Struct):
    commit: str | None
    subject: str | None
    line: str | None
    matches: list[Match]
    history_cut: bool = False  # The clone lacks the commits that would tell.
    runs: list[Run] | None = None  # Only for a file or a range. `matches` then has each turn once.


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
    [answer] = _of_each_line(linker, path, number, number)
    return answer


def of_lines(linker: Linker, path: Path, first: int, last: int | None) -> Answer:
    """Find the runs of lines by conversation, up to `last` or else the file's end."""
    runs, start = [], first
    answers = _of_each_line(linker, path, first, last)
    for (_, is_cut), same in groupby(
        answers, lambda one: ([(x.trace, x.turn) for x in one.matches], one.history_cut)
    ):
        lines = list(same)
        runs.append(Run(start, start + len(lines) - 1, lines[0].matches, is_cut))
        start += len(lines)
    turns = {(one.trace, one.turn): one for run in runs for one in run.matches}
    return Answer(None, None, None, [*turns.values()], any(x.history_cut for x in runs), runs)


def _of_each_line(linker: Linker, path: Path, first: int, last: int | None) -> list[Answer]:
    lines = path.read_bytes().decode("utf-8-sig", "replace").removesuffix("\n").split("\n")
    if not (1 <= first <= len(lines) and path.stat().st_size):
        has = len(lines) if path.stat().st_size else "none"
        raise WindError(f"{path.name} has no line {first}", hint=f"it has {has}")
    if last is not None and last < first:
        raise WindError("that range ends before it starts", hint="give one such as 10-40")
    numbers = range(first, min(last or len(lines), len(lines)) + 1)
    answers: dict[int, Answer] = {}
    for change, name, its in _origins(linker, path, numbers, lines):
        answers |= _explained(linker, change, name, lines, its)
    return [answers[number] for number in numbers]


def _explained(
    linker: Linker, change: Change, name: str, lines: list[str], numbers: list[int]
) -> Iterator[tuple[int, Answer]]:
    """Answer for each of the lines that one change added to the file `name`."""
    if change.is_cut:  # They are from that commit or from any before it.
        yield from ((x, Answer(None, None, lines[x - 1], [], history_cut=True)) for x in numbers)
        return
    own, links, sha = linking.distinctive_lines(change), linker.links(change), change.sha or None
    evidence = {number: _witnesses(name, lines, number, own) for number in numbers}
    asked = list({key: own[key] for _, witnesses in evidence.values() for key in witnesses}.items())
    in_file = structs.replace(change, files=[file for file in change.files if file.path == name])
    writers: dict[str, dict[str, int]] = {}
    for start in range(0, len(asked), linking.LINES_LOOKED_UP):
        some = dict(asked[start : start + linking.LINES_LOOKED_UP])
        for trace, its in linker.writers(in_file, some).items():
            writers.setdefault(trace, {}).update(its)
    for number, (held, witnesses) in evidence.items():
        wrote = {
            trace: {key: its[key] for key in witnesses}
            for trace, its in writers.items()
            if witnesses and its.keys() >= set(witnesses)
        }
        is_telling = distinctiveness.weight(own[one] for one in held) >= ENOUGH_FOR_A_LINE
        chosen = _authors(linker, links, wrote, witnesses, is_telling=is_telling)
        matches = [match(linker, link, sha) for link in chosen]
        yield number, Answer(sha, change.subject if sha else None, lines[number - 1], matches)


def _witnesses(
    name: str, lines: list[str], number: int, own: Container[str | None]
) -> tuple[list[str], list[str]]:
    """Return a line's fingerprints among `own`, and those by which its author is to be known."""
    text = lines[number - 1]
    if notebooks.is_notebook(name):
        held = [x for x in map(fingerprints.of, notebooks.decoded(text)) if x and x in own]
        return held, held
    held = [key] if (key := fingerprints.of(text) or "") in own else []
    return held, held or _neighbours(lines, number, own)


def _authors(
    linker: Linker,
    links: list[Link],
    wrote: dict[str, dict[str, int]],
    witnesses: list[str],
    *,
    is_telling: bool,
) -> list[Link]:
    """Choose a line's authors from its commit's `links`, and those who `wrote` its witnesses."""
    linked = [link for link in links if link.trace.id in wrote]
    chosen = [link for link in linked if witnesses[0] in link.lines] or linked[:1]
    if not chosen and len(wrote) == 1 and is_telling:
        chosen = [linker.link_of(*one) for one in wrote.items()]
    if chosen:
        return [structs.replace(link, turn=wrote[link.trace.id][witnesses[0]]) for link in chosen]
    # An agent that commits everything also commits what the person typed. If its tools wrote the
    # commit's other lines and not this one, this one is not shown to be its own.
    return [link for link in links if link.evidence != "lines" and not (link.lines and witnesses)]


def _neighbours(lines: list[str], number: int, own: Container[str | None]) -> list[str]:
    """Fingerprint the nearest of `own` on each side of a line that says nothing, like a brace."""
    sides = (
        lines[max(number - 1 - NEIGHBOURS, 0) : number - 1][::-1],
        lines[number : number + NEIGHBOURS],
    )
    nearest = (next((x for x in map(fingerprints.of, side) if x in own), None) for side in sides)
    return [one for one in nearest if one]


def match(linker: Linker, link: Link, commit: str | None) -> Match:
    trace, head = link.trace, linker.head(link.trace.id, link.turn)
    session = link.listed.session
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
        conclusion=head.conclusion,
        outcome=session.outcome,
        note=session.notes[-1].text[:NOTE_LENGTH] if session.notes else None,
    )


def _origins(
    linker: Linker, path: Path, numbers: range, lines: list[str]
) -> Iterator[tuple[Change, str, list[int]]]:
    """Group lines by the commit that added them, through any moves, or as not committed.

    Each group also has the name that its file had there.
    """
    ask, committed = partial(git.ask, path.parent), ""
    if ask("--literal-pathspecs", "ls-tree", "HEAD", "--", path.name):
        committed = git.run(path.parent, "show", f"HEAD:./{path.name}")
    options = ("--line-porcelain", "-w", "-M", "-C", f"-L{numbers[0]},{numbers[-1]}")
    blame = ("-c", "core.quotePath=true", "blame", *options)
    # blame.ignoreRevsFile is often set for all repositories, and git fails where there is none.
    # It also fails for a new file. Any other failure must not make old lines look new.
    again = partial(git.run, path.parent) if committed else ask
    found = ask(*blame, "--", path.name) or again(*blame, "--no-ignore-revs-file", "--", path.name)
    groups: dict[tuple[str, str], list[int]] = {}
    for sha, number, name in _BLAMED.findall(found or ""):
        if sha.strip("0"):
            groups.setdefault((sha, changes.unquoted(name)), []).append(int(number))
    shas = list(dict.fromkeys(sha for sha, _ in groups))
    commits = dict(zip(shas, linker.read(shas), strict=True))
    yield from ((commits[sha], name, its) for (sha, name), its in groups.items())
    if rest := sorted(set(numbers).difference(*groups.values())):
        name = (ask("rev-parse", "--show-prefix") or "") + path.name
        yield linker.uncommitted(name, "\n".join(lines), committed), name, rest
