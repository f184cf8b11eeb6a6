"""Finds which bytes of a Claude Code transcript were written by which run.

Hooks give sizes, and sizes are not enough: a kill leaves no last size, a turn's end is recorded
before it is on disk, and a fork's file begins with lines that another conversation wrote.
"""

import os
from collections.abc import Collection, Sequence
from itertools import chain, takewhile
from pathlib import Path

from wind.agents.claude import hook, lines
from wind.agents.claude.lines import Line
from wind.agents.runs import FRESH_SOURCES, Run
from wind.util.files import Span


def transcript_of(runs: Sequence[Run]) -> Path | None:
    """Find the latest path that exists. Entering a worktree moves the file, and fires no hook."""
    named = [event.transcript for run in runs for event in run.events if event.transcript]
    latest_first = list(dict.fromkeys(reversed(named)))
    candidates = chain(latest_first, map(hook.moved, latest_first))
    return next((Path(path) for path in candidates if os.path.isfile(path)), None)


def transcripts(runs: Sequence[Run]) -> list[Path]:
    return [path] if (path := transcript_of(runs)) else []


def first_byte(path: Path, run: Run, size: int) -> int:
    if run.source in FRESH_SOURCES:
        return 0
    # A resume's start can name the wrong file, but every later hook names the right one.
    early = [event for event in run.events[: 2 if run.source else 1] if event.kind != "gone"]
    if early[-1].kind != "start" and all(event.size is None for event in early):
        return 0  # The file did not exist yet, so all of it came later.
    recorded = next((event.size for event in run.events if event.size is not None), size)
    hooked_from = line_start(path, recorded, size)
    return hooked_from if run.source else _missed_start(path, run, hooked_from, size)


def _missed_start(path: Path, run: Run, hooked_from: int, size: int) -> int:
    """Find where a run began if its start hook was missed, by going back over earlier turns."""
    inputs = [(span[0], line) for span, line in lines.scan(path, (0, size)) if line.starts_input]
    named = run.turns
    visited = {line.cwd for _, line in inputs if line.prompt_id in named}

    def is_its_own(line: Line) -> bool:
        directory = run.worktree if line.cwd is None or line.cwd in visited else line.cwd
        in_time = run.adopted or run.was_connected_at(line.timestamp)
        return in_time and (line.prompt_id in named or run.presumably_wrote(directory))

    earlier = [(offset, is_its_own(line)) for offset, line in inputs if offset < hooked_from]
    if run.adopted and not earlier:
        return 0
    own = reversed(earlier) if run.adopted else takewhile(lambda one: one[1], reversed(earlier))
    start = min((offset for offset, is_own in own if is_own), default=hooked_from)
    return 0 if earlier and start == earlier[0][0] else start


def written_by(path: Path, runs: Sequence[Run], size: int) -> list[Span]:
    """Return the span of bytes that each run wrote, in the order given."""
    starts = [first_byte(path, run, size) for run in runs]
    spans = []
    for index, (run, start) in enumerate(zip(runs, starts, strict=True)):
        last = next(event for event in reversed(run.events) if event.kind != "gone")
        known = max(start, line_start(path, last.size or 0, size))
        limit = min((later for later in starts[index + 1 :] if later >= known), default=size)
        spans.append((start, _last_byte(path, run, (known, limit))))
    return spans


def _last_byte(path: Path, run: Run, unknown: Span) -> int:
    """Find where in `unknown` the run's lines end: before the first input with no hook event."""
    hook_events = [event for event in run.events if event.kind != "gone"]
    turns = run.turns
    in_turn = (
        hook_events[-1].kind in ("prompt", "call", "tool") or hook_events[-1].source == "compact"
    )
    unnamed_prompt = hook_events[-1].kind == "prompt" and not hook_events[-1].turn
    # With only a start recorded, a typed prompt shows that the prompt hook is not running at all.
    unhooked = len(hook_events) == 1 and run.source in FRESH_SOURCES
    launched_in = None
    own_end = unknown[0]
    for (_, end), line in lines.scan(path, unknown):
        if line.operation == "enqueue" and not (in_turn or unhooked):
            return own_end
        if line.type == "user" and not line.is_built_in_command:
            if unhooked:
                launched_in = launched_in or f"{line.cwd or ''}/"
                if not f"{line.cwd or launched_in}/".startswith(launched_in) and line.starts_input:
                    return own_end
                if not turns and line.text.startswith(lines.SHELL_INPUT):
                    unhooked = False  # A `!` command fires no prompt hook anyway.
                turns.add(line.prompt_id or "")
            elif line.prompt_id not in turns and (line.prompt_id or line.starts_input):
                if not (line.starts_input and (unnamed_prompt or (in_turn and not line.prompt_id))):
                    return own_end
                in_turn = unnamed_prompt = False
                turns.add(line.prompt_id or "")
            own_end = end
        elif line.is_answer:
            own_end = end
    return unknown[1]


def own_start(
    path: Path,
    conversation: str,
    size: int,
    *,
    turns: Collection[str] = (),
    inherited_ids: Collection[str] = (),
) -> int:
    """Find where a fork's own lines begin; 0 if it inherited nothing.

    Version 2.1.196 does not label inherited lines, so this takes the ids of all the fork's own
    prompts (`turns`), or those of its parent's lines.
    """
    start: int | None = 0
    for (offset, _), line in lines.scan(path, (0, size)):
        if line.uuid in inherited_ids or _is_inherited(line, conversation, turns):
            start = None
        elif start is None and line.starts_input:
            start = offset
        elif start is not None and line.is_answer:
            break
    return size if start is None else start


def ancestors(path: Path, conversation: str, own_start: int) -> set[str]:
    """Name the conversations that a fork's inherited lines say they came from."""
    named = set()
    for _, line in lines.scan(path, (0, own_start)):
        forked_from = line.forked_from if isinstance(line.forked_from, dict) else {}
        named |= {line.request_session_id, forked_from.get("sessionId")}
    return {one for one in named if isinstance(one, str)} - {conversation}


def _is_inherited(line: Line, conversation: str, turns: Collection[str]) -> bool:
    if line.forked_from or line.request_session_id not in (None, conversation):
        return True
    if not (line.opens_turn and line.prompt_id):
        return False
    if line.turn_prompt_id not in (None, line.prompt_id):
        return True
    return bool(turns and line.prompt_source) and line.prompt_id not in turns


def line_start(path: Path, offset: int, size: int) -> int:
    """Find the first line start at or after `offset`, since a hook can see a half-written line."""
    if not 0 < offset < size:
        return min(offset, size)
    with path.open("rb") as source:
        source.seek(offset - 1)
        while (piece := source.readline(1 << 20)) and not piece.endswith(b"\n"):
            pass
        return min(source.tell(), size)
