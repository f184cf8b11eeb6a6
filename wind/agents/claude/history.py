"""Which bytes of a Claude Code transcript were written by which run.

Hooks give sizes, and sizes are not enough: a kill leaves no last size, a turn's end is noted
before it is on disk, and a fork's file begins with lines that another conversation wrote.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from wind.agents.claude import lines
from wind.agents.claude.lines import Line
from wind.agents.runs import FRESH_SOURCES, Run
from wind.files import Span


def transcript_of(runs: Sequence[Run]) -> Path | None:
    """The latest path that exists: Claude Code moves the file when it enters a worktree."""
    named = [event.transcript for run in runs for event in run.events if event.transcript]
    return next((Path(path) for path in reversed(named) if Path(path).is_file()), None)


def first_byte(path: Path, run: Run, size: int) -> int:
    if run.adopted or run.source in FRESH_SOURCES:
        return 0
    if run.source is None and run.events[0].size is None:
        return 0  # The file did not exist yet, so all of it came later.
    noted = next((event.size for event in run.events if event.size is not None), size)
    return _line_start(path, noted, size)


def written_by(path: Path, runs: Sequence[Run], size: int) -> list[Span]:
    """One span for each run, in the order given."""
    starts = [first_byte(path, run, size) for run in runs]
    spans = []
    for index, (run, start) in enumerate(zip(runs, starts, strict=True)):
        last = next(event for event in reversed(run.events) if event.kind != "gone")
        known = max(start, _line_start(path, last.size or 0, size))
        limit = min((later for later in starts[index + 1 :] if later >= known), default=size)
        spans.append((start, _last_byte(path, run, (known, limit))))
    return spans


def _last_byte(path: Path, run: Run, unknown: Span) -> int:
    """How far into `unknown` the run went on: up to the first input that no hook announced."""
    heard = [event for event in run.events if event.kind != "gone"]
    turns = run.turns
    in_turn = heard[-1].kind in ("prompt", "call", "tool") or heard[-1].source == "compact"
    unnamed_prompt = heard[-1].kind == "prompt" and not heard[-1].turn
    # With only a start noted, a typed prompt shows that the prompt hook is not running at all.
    unhooked = len(heard) == 1 and run.source in FRESH_SOURCES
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


def intrusions(path: Path, runs: Sequence[Run], size: int) -> Iterator[Span]:
    """What a second, unconnected process wrote while a run sat between two of its turns."""
    turns = {turn for run in runs for turn in run.turns}
    for run in runs:
        if not any(event.kind == "prompt" and event.turn for event in run.events):
            continue
        heard = [e for e in run.events if e.kind in ("prompt", "stop", "end") and e.size]
        for stop, following in pairwise(heard):
            if stop.kind != "stop":
                continue
            own_end, end = (_line_start(path, one.size or 0, size) for one in (stop, following))
            for (_, after), line in lines.scan(path, (own_end, end)):
                if line.prompt_source and line.prompt_id and line.prompt_id not in turns:
                    yield own_end, end
                    break
                if line.is_answer or (line.type == "user" and line.prompt_id in turns):
                    own_end = after


def own_start(
    path: Path,
    conversation: str,
    size: int,
    *,
    turns: Collection[str] = (),
    inherited_ids: Collection[str] = (),
) -> int:
    """Where a fork's own lines begin; 0 if it inherited nothing.

    Version 2.1.196 marks nothing, so it takes the ids of all the fork's own prompts (`turns`), or
    those of its parent's lines.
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


def _is_inherited(line: Line, conversation: str, turns: Collection[str]) -> bool:
    if line.forked_from or line.request_session_id not in (None, conversation):
        return True
    if not (line.opens_turn and line.prompt_id):
        return False
    if line.turn_prompt_id not in (None, line.prompt_id):
        return True
    return bool(turns and line.prompt_source) and line.prompt_id not in turns


def _line_start(path: Path, offset: int, size: int) -> int:
    """The first line's start at or after `offset`: a hook can look while a line is written."""
    if not 0 < offset < size:
        return min(offset, size)
    with path.open("rb") as source:
        source.seek(offset - 1)
        while (piece := source.readline(1 << 20)) and not piece.endswith(b"\n"):
            pass
        return min(source.tell(), size)
