"""What a session's agents are doing, what they have used, and what has not been sent yet."""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from wind import formats, log
from wind.agents import totals
from wind.agents.base import Attention
from wind.agents.runs import LOST, Noted, Run
from wind.capture import notes, spool
from wind.capture.notes import Note
from wind.records import Tokens

State = Attention | Literal["ended", "lost"]

_URGENCY: tuple[State, ...] = ("waiting", "working", "idle")
_COUNTED = "tokens.json"
_WRITING_SECONDS = 2  # How long after a hook its turn may still be reaching the disk.


class Activity(Struct):
    state: State | None = None  # None before the first conversation.
    agent: str | None = None
    tokens: Tokens | None = None
    unsent: int = 0


class _Counted(Struct):
    sizes: list[int]  # Of the files as they were when counted.
    tokens: Tokens
    version: int = 1


def of(session: str, root: Path, among: Iterable[Note]) -> Activity:
    """Of the conversations in the checkout at `root`. A live one speaks before any that ended."""
    conversations = {note: note.runs() for note in notes_of(session, root, among)}
    states = [
        (_state(note, runs, run), _last_heard(run), note.agent_name)
        for note, runs in conversations.items()
        for run in runs
    ]
    if not states:
        return Activity()
    live = [one for one in states if one[0] in _URGENCY]
    latest = max(states, key=lambda one: one[1])
    state, _, agent = min(live, key=lambda one: _URGENCY.index(one[0]), default=latest)
    counts = [_tokens(note, conversations) for note in conversations]
    unsent = sum(_is_unsent(note, runs) for note, runs in conversations.items())
    return Activity(state, agent, _sum(filter(None, counts)), unsent)


def notes_of(session: str, root: Path, among: Iterable[Note]) -> list[Note]:
    """A session can be joined in several checkouts, and a checkout can be moved."""
    return [note for note in among if note.session == session and note.worktree() in (root, None)]


def notes_in(root: Path, among: Iterable[Note]) -> list[Note]:
    return [note for note in among if log.best_effort("a note", note.last_root) == root]


def live_runs(note: Note) -> list[Run]:
    return [run for run in note.runs() if _is_live(run)]


def is_running(pid: int, seen_at: float) -> bool:
    """Whether the process that had `pid` at that time still has it."""
    return _is_live(Run([Noted(notes.VERSION, "start", seen_at, pid)]))


def _is_live(run: Run) -> bool:
    if run.ended:
        return False
    from wind.capture import sweep  # psutil is slow to import.

    return sweep.is_alive(run)


def _last_heard(run: Run) -> float:
    return max(event.time for event in run.events if event.kind != "gone")


def _state(note: Note, runs: list[Run], run: Run) -> State:
    last = run.events[-1]
    if last.ends and run is runs[-1] and is_running(run.pid, last.time):
        return "idle"  # For this agent every stop ends a run, though the process goes on.
    if not _is_live(run):
        return "lost" if run.end_reason == LOST else "ended"
    turn_marks = [event.kind for event in run.events if event.kind in ("prompt", "stop")]
    attention = log.best_effort("a transcript's tail", lambda: note.agent.attention(runs, run))
    if turn_marks[-1:] == ["prompt"]:
        return attention or "working"
    return "waiting" if attention == "waiting" else "idle"  # A subagent can ask after the turn.


def _is_unsent(note: Note, runs: list[Run]) -> bool:
    died = any(not (run.ended or run.idle or _is_live(run)) for run in runs)
    return died or note.is_pending() or bool(spool.entries(note.trace_id))


def _tokens(note: Note, conversations: dict[Note, list[Run]]) -> Tokens | None:
    """Counted as a capture would count them now, and again only when a file has grown."""
    path, runs = note.folder / _COUNTED, conversations[note]

    def count() -> Tokens | None:
        earlier = log.best_effort("a count", lambda: formats.read_json(path, _Counted, hint=""))
        sizes = [sum(len(run.events) for run in runs)]
        sizes += [transcript.stat().st_size for transcript in note.transcripts()]
        if earlier and earlier.sizes == sizes:
            return earlier.tokens
        as_if_ended = [msgspec.structs.replace(run, ended=True) for run in runs]
        others = [theirs for other, theirs in conversations.items() if other is not note]
        selection = note.agent.select(note.conversation, as_if_ended, others) if runs else None
        if selection is None:  # Nothing was said, or the agent has deleted its transcript.
            return earlier.tokens if earlier else None
        used = totals.add_up(note.agent.read(selection))
        responses = [*used.main.responses.values(), *used.subagents.responses.values()]
        tokens = _sum(response.tokens for response in responses)
        if tokens and time.time() - max(map(_last_heard, runs)) > _WRITING_SECONDS:
            with suppress(OSError):
                formats.write_json(path, _Counted(sizes, tokens))
        return tokens

    return log.best_effort("counting tokens", count)


def _sum(counts: Iterable[Tokens]) -> Tokens | None:
    total = totals.summed(list(counts))
    return None if total == Tokens() else total
