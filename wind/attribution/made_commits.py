"""The commits that a conversation made, as against those pulled, merged or made by the person.

Reflogs say which commits were created while it ran, here or in another worktree that the agent may
have entered. The transcript says which of those one of its own commands created.
"""

import re
import time
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct, structs

from wind import git
from wind.agents.runs import Run
from wind.git import changes
from wind.model import events, numbering, tools
from wind.model.manifest import Checkout
from wind.model.records import MadeCommit, epoch_seconds, rfc3339
from wind.util import locations

CREATED_AT_MOST = 500
_UNKNOWN = "unknown"  # In place of an amended commit that is older than the run.

_CREATES = re.compile(r"commit(?: \((?:initial|amend)\))?|revert")
_COMMITS = re.compile(
    r"""(?:^|[;&|(\n]|\b(?:then|do|else)\s|\s-l?c\s+['"]?)\s*(?:\w+=\S*\s+)*(?:\S*/)?git\s+"""
    r"""(?:-[Cc]\s+(?:\S*?(?:"[^"]*"|'[^']*')|\S+)\s+|--\S+\s+)*(?:commit|revert)\b(?![^\n;&|]*--dry-run)"""
)
_STAGES_OTHERS_WORK = re.compile(
    r"\b(?:merge\b[^\n;&|]*--squash|reset\b[^\n;&|]*--soft|cherry-pick\b[^\n;&|]*\s(?:-n|--no-commit))"
)
_LITERAL_MESSAGE = re.compile(r"\s(?:-\w*m|--message)\b(?![^\n;&|]*[$`])")
_ANNOUNCED = re.compile(r"^\[[^\]\n]* ([0-9a-f]{7,64})\] ", re.MULTILINE)

_Position = Callable[[int | None, float], int]


class Created(Struct):
    """A commit that was created in the worktree during a run, by the agent or not."""

    sha: str
    time: int
    subject: str
    authored: int
    patch_id: str | None = None
    edit_id: str | None = None
    amends: str | None = None  # The commit that it replaced.
    elsewhere: bool = False  # In another worktree of the clone.


class _Entry(Struct):
    """One line of a reflog."""

    sha: str
    time: int
    action: str
    previous: str | None  # What its ref pointed to before.


class Log(Struct):
    base: str | None = None  # HEAD when the conversation began.
    created: list[Created] = []
    began: float = 0  # By the machine's clock.
    heads: dict[str, str] = {}  # HEAD at the end of each turn that moved it, by the turn's id.


class Command(Struct):
    turn: int
    text: str
    began: float | None
    ended: float | None = None
    ok: bool = True
    announced: list[str] = []


def look(worktree: Path, runs: Sequence[Run], earlier: Log, scrub: Callable[[str], str]) -> Log:
    """Add to `earlier` the commits created during the runs, which may still be going on."""
    path = Checkout.require(worktree).git_dir / locations.REFLOG
    text = path.read_bytes() if path.is_file() else b""
    entries = reflog(worktree, "HEAD")
    position = _positions(text, [entry.time for entry in entries])
    runs_here = [run for run in runs if run.worktree == str(worktree)]
    spans = [_span(run, position, len(entries)) for run in runs_here]
    here = [entry for start, end in spans for entry in entries[start:end]]
    seen_here = {entry.sha for entry in entries if _CREATES.fullmatch(entry.action)}
    elsewhere = [entry for entry in _other_reflogs(worktree, runs) if entry.sha not in seen_here]
    # A commit made here between the readings of the two reflogs was taken for another worktree's.
    known = {x.sha: x for x in earlier.created if not (x.elsewhere and x.sha in seen_here)}
    new = {x.sha: x for x in [*elsewhere, *here] if _CREATES.fullmatch(x.action)}
    unknown = [sha for sha in new if sha not in known]
    for change in changes.read(worktree, unknown[-CREATED_AT_MOST:], scrub):
        entry = new[change.sha]
        amends = (entry.previous or _UNKNOWN) if "amend" in entry.action else None
        about = scrub(change.subject), change.authored, change.patch_id, change.edit_id
        if len(change.parents) < 2:
            known[entry.sha] = Created(
                entry.sha, entry.time, *about, amends, entry.sha not in seen_here
            )
    first = spans[0][0] if spans else 0
    base = entries[first - 1].sha if 0 < first <= len(entries) else None
    heads, before = dict(earlier.heads), first
    for stop in (x for run in runs_here for x in run.events if x.kind == "stop" and not x.subagent):
        if stop.turn and (after := position(stop.reflog, stop.time)) > before:
            heads[stop.turn], before = entries[after - 1].sha, after
    began = runs[0].events[0].time if runs else 0
    return Log(earlier.base or base, list(known.values()), began, heads)


def reflog(worktree: Path, *arguments: str) -> list[_Entry]:
    """Read reflog entries, oldest first."""
    format_ = ("--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%H %gD %gs")
    listing = git.ask(worktree, "log", *format_, *arguments, "--") or ""
    entries: list[_Entry] = []
    latest: dict[str, str] = {}
    for line in (line for line in reversed(listing.split("\n")) if line.count(" ") > 1):
        sha, selector, message = line.split(" ", 2)
        ref, _, when = selector.rpartition("@{")
        entries.append(_Entry(sha, int(when[:-1]), message.partition(":")[0], latest.get(ref)))
        latest[ref] = sha
    return entries


def _other_reflogs(worktree: Path, runs: Sequence[Run]) -> list[_Entry]:
    """Read the clone's reflog entries from the time of the runs.

    Branches' reflogs are included, since they outlast their worktrees'.
    """
    periods = [
        (run.events[0].time - 1, run.last_event_at if run.events[-1].kind == "end" else time.time())
        for run in runs
    ]
    if not periods:
        return []
    linked = Checkout.require(worktree).common_dir.glob("worktrees/*/HEAD")
    heads = [f"worktrees/{head.parent.name}/HEAD" for head in linked]
    since = f"--max-age={int(min(periods)[0])}"
    entries = reflog(worktree, since, "--ignore-missing", "--branches", *heads)
    return [x for x in entries if any(start <= x.time <= end for start, end in periods)]


def made(
    log: Log,
    conversation: Iterable[events.Event],
    earlier: Sequence[MadeCommit] = (),
    earlier_turns: int = 0,
) -> list[MadeCommit]:
    """List the commits that the conversation made, after those of its `earlier_turns`.

    Each must be tied to one command, since a wrong answer is worse than none.
    """
    ours = {one.sha: one for one in earlier}
    free = {one.sha: one for one in log.created if one.sha not in ours}
    staged_by_others = False
    for command in _commands(conversation, earlier_turns) if free else ():
        staged_by_others = staged_by_others or bool(_STAGES_OTHERS_WORK.search(command.text))
        for commit in _created_anywhere(command, list(free.values()), log.began):
            del free[commit.sha]
            if not staged_by_others and (commit.amends is None or commit.amends in ours):
                authored = rfc3339(datetime.fromtimestamp(commit.authored, UTC))
                ours[commit.sha] = MadeCommit(
                    commit.sha,
                    authored,
                    command.turn,
                    commit.subject,
                    commit.patch_id,
                    commit.edit_id,
                )
            staged_by_others = False
    return list(ours.values())


def is_commit(command: str) -> bool:
    return bool(_COMMITS.search(command))


def renumbered(commits: list[MadeCommit], conversation: Iterable[events.Event]) -> list[MadeCommit]:
    """Find each commit's turn again, for a conversation whose turns are now counted differently."""
    commands = [x for x in _commands(conversation) if x.announced or _COMMITS.search(x.text)]

    def turn(commit: MadeCommit) -> int:
        authored = epoch_seconds(commit.authored_at) or 0
        clues: list[Callable[[Command], bool]] = [
            lambda x: commit.sha.startswith(tuple(x.announced)),
            lambda x: _quotes(x.text, commit.subject),
            lambda x: int(x.began or 0) <= authored <= (x.ended or 0),
        ]
        for clue in clues:
            if len(turns := {x.turn for x in commands if clue(x)}) == 1:
                return turns.pop()
        return commit.turn

    found = [structs.replace(one, turn=turn(one)) for one in commits[:CREATED_AT_MOST]]
    return found + commits[CREATED_AT_MOST:]


def _positions(text: bytes, times: list[int]) -> _Position:
    """Make a function that counts the reflog's entries at a hook, by size if it is a file."""
    has_sizes = 0 < text.count(b"\n") <= len(times)  # `times` is read later.

    def position(size: int | None, when: float) -> int:
        if size is not None and has_sizes:
            return text.count(b"\n", 0, size)
        return sum(entry <= when for entry in times)

    return position


def _span(run: Run, position: _Position, length: int) -> tuple[int, int]:
    """Find the range of reflog entries made during the run."""
    first, last = run.events[0], run.events[-1]
    start = 0 if run.adopted else position(first.reflog, first.time - 1)
    return start, position(last.reflog, last.time) if last.kind in ("stop", "end") else length


def _commands(conversation: Iterable[events.Event], earlier_turns: int = 0) -> list[Command]:
    found: dict[str, Command] = {}
    for turn, thread, event in numbering.numbered(conversation, earlier_turns):
        if isinstance(event, events.ToolCall) and not thread.inherited:
            if isinstance(tool := event.tool(), tools.Shell):
                found[event.id] = Command(turn, tool.command[:100_000], epoch_seconds(event.time))
        elif isinstance(event, events.ToolResult) and (command := found.get(event.call)):
            command.ok, command.ended = event.ok, epoch_seconds(event.time)
            command.announced = _ANNOUNCED.findall(event.text())
    return list(found.values())


def _created_anywhere(command: Command, free: list[Created], began: float) -> list[Created]:
    """Find the commits that the command created, in this worktree or else in another.

    Other people and agents commit in the others too, so there the command must name its commit.
    """
    if here := _created_by(command, [one for one in free if not one.elsewhere], began):
        return here
    return [
        one
        for one in _created_by(command, free, began)
        if int(command.began or 0) <= one.time <= (command.ended or 0)
        and (one.sha.startswith(tuple(command.announced)) or _quotes(command.text, one.subject))
    ]


def _created_by(command: Command, free: list[Created], conversation_began: float) -> list[Created]:
    began, ended = command.began or 0, command.ended or 0
    commits = _COMMITS.search(command.text)
    meanwhile = [one for one in free if int(began) <= one.time <= ended]
    # A script can commit too. But any command can print an old log, hence the time.
    announced = [one for one in free if one.sha.startswith(tuple(command.announced))]
    if announced or not commits:
        return [one for one in announced if commits or one in meanwhile]
    if not (command.ok or "&&" in command.text[commits.end() :]):  # A later step may fail.
        return []
    # Some transcripts give no times, or those of another clock.
    is_timed = conversation_began - 1 <= began <= ended <= time.time() + 1
    amending = "--amend" in command.text
    candidates = meanwhile if is_timed else free if command.ok else []
    candidates = [one for one in candidates if bool(one.amends) == amending]
    named = [
        one for one in candidates if len(one.subject) > 2 and _quotes(command.text, one.subject)
    ]
    if named:  # If two have the same subject, either could be the person's.
        return [one for one in named if sum(x.subject == one.subject for x in named) == 1]
    unnamed = command.ok and (is_timed or amending) and not _LITERAL_MESSAGE.search(command.text)
    return candidates if unnamed and len(candidates) == 1 else []


def _quotes(command: str, subject: str) -> bool:
    """Tell whether the command has the subject as a whole message, or as its first line."""
    plain = re.sub(r"""['"\\]""", "\0", command)
    body = "\0*".join(map(re.escape, re.sub(r"""['"\\]""", "", subject)))
    return bool(re.search(rf"(?:[\0\n=]|m +){body}(?:[\0\n;&]|$| +[-&;])", plain))
