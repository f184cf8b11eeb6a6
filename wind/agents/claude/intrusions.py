"""Finds what a second, unconnected process wrote into a transcript while a run was going on.

A turn that no hook announced is either that process's, or the run's own with its hooks missed.
Each process links its lines by `parentUuid` to those that it knows of, which tells the two apart.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from wind.agents.claude import lines
from wind.agents.claude.lines import Line
from wind.agents.runs import Run
from wind.util import files
from wind.util.files import Span
from wind.util.spans import merged

_PROMPT_ID = re.compile(rb'promptId": ?"([^"]+)"')


class _Turn(Struct, eq=False):
    id: str
    offset: int
    directory: str | None
    is_prompt: bool  # False for a `!` command.
    is_linked: bool  # Whether it names the line that it follows.
    follows: "_Turn | None"


# Stands for any turn that another process was in the middle of when the conversation was resumed.
_UNDER_WAY = _Turn("", 0, None, is_prompt=True, is_linked=False, follows=None)

Placed = tuple[Span, _Turn | None, bool]  # A line, its turn, and whether it is conversation.


def find(path: Path, written: Sequence[tuple[Run, Span]]) -> Iterator[Span]:
    """Yield the bytes, among those of the runs, that another process wrote."""
    announced = {turn for run, _ in written for turn in run.turns}
    judged = [(run, span) for run, span in written if not _has_unnamed_turns(run)]
    spans = merged(span for _, span in judged)
    resumed_at = {start for run, (start, _) in judged if run.source == "resume"}
    late_starts = {start for start, _ in spans if start and start in resumed_at}
    if not late_starts and _prompt_ids(path, spans) <= announced:
        return
    turns: dict[str, _Turn] = {}
    placed = list(_place(path, spans, turns, announced, late_starts))
    foreign = {_UNDER_WAY, *(turn for turn in turns.values() if turn.id not in announced)}
    for run, (start, end) in judged:
        during = [turn for turn in turns.values() if start <= turn.offset < end]
        foreign -= _own_turns(run, during)
    yield from _around(placed, foreign)


def _has_unnamed_turns(run: Run) -> bool:
    """Tell whether its hooks leave out the turn's id, as an older version's do."""
    turns = [event.turn for event in run.events if event.kind in ("prompt", "stop")]
    return bool(turns) and not any(turns)


def _prompt_ids(path: Path, spans: list[Span]) -> set[str]:
    """Find the prompt ids without parsing, which is much quicker and enough for most files."""
    blocks = files.line_blocks(files.read_spans(path, spans))
    return {one.decode(errors="replace") for block in blocks for one in _PROMPT_ID.findall(block)}


def _place(
    path: Path,
    spans: list[Span],
    turns: dict[str, _Turn],
    announced: set[str],
    late_starts: set[int],
) -> Iterator[Placed]:
    """Put each line in its turn, and add the turns to `turns`. Bookkeeping is in none."""
    turn_of: dict[str | None, _Turn | None] = {}
    latest: _Turn | None = None
    for start, end in spans:
        for span, line in lines.scan(path, (start, end)):
            if line.uuid is None:
                yield span, None, False
                continue
            parent = str(line.parent_uuid or line.logical_parent_uuid or "")
            follows = turn_of.get(parent) if parent else latest
            name = line.prompt_id or (line.uuid if line.starts_input and not follows else "")
            if name and name not in turns and (line.starts_input or name in announced):
                about = line.cwd, bool(line.prompt_source), bool(parent)
                turns[name] = _Turn(name, span[0], *about, follows if parent else None)
            elif follows is None and start in late_starts and _continues_a_turn(line):
                follows = _UNDER_WAY
            latest = turn_of[line.uuid] = turns.get(name, follows)
            yield span, latest, _is_conversation(line)


def _continues_a_turn(line: Line) -> bool:
    return line.is_answer or any(block.type == "tool_result" for block in line.blocks)


def _is_conversation(line: Line) -> bool:
    return line.type == "user" or line.is_answer


def _own_turns(run: Run, during: list[_Turn]) -> set[_Turn]:
    named = run.turns
    announced = [turn for turn in during if turn.id in named]
    own = _with_predecessors(announced) & set(during)
    first_size = run.events[0].size or 0
    last_size = max(event.size or 0 for event in run.events)
    for turn in during:
        # Turns outside its hooks were already judged when the run's bounds were set.
        is_between_hooks = first_size <= turn.offset < last_size
        if not is_between_hooks or (
            not _was_passed_over(turn, run, announced) and _is_in_place(turn, run, announced)
        ):
            own.add(turn)
    return own


def _with_predecessors(turns: list[_Turn]) -> set[_Turn]:
    found: set[_Turn] = set()
    turn: _Turn | None
    for turn in turns:
        while turn and turn not in found:
            found.add(turn)
            turn = turn.follows
    return found


def _was_passed_over(turn: _Turn, run: Run, announced: list[_Turn]) -> bool:
    """Tell whether the run went on, or ended, without knowing of `turn`."""
    if any(later.is_linked and later.offset > turn.offset for later in announced):
        return True
    last_prompts = {event.turn for event in run.events if event.kind == "end"}
    ended_on = (one for one in announced if one.id in last_prompts)
    return turn.is_prompt and any(one.offset < turn.offset for one in ended_on)


def _is_in_place(turn: _Turn, run: Run, announced: list[_Turn]) -> bool:
    """Tell whether it was typed where the run was, which may have entered another worktree."""
    visited = turn.directory in {one.directory for one in announced}
    return run.presumably_wrote(run.worktree if visited else turn.directory)


def _around(placed: list[Placed], foreign: set[_Turn]) -> Iterator[Span]:
    """Yield each foreign line with the bookkeeping on both sides, which can quote it."""
    if not placed:
        return
    own_end, is_disturbed = placed[0][0][0], False
    for (start, end), turn, is_conversation in placed:
        if turn in foreign:
            is_disturbed = True
        elif is_conversation:
            if is_disturbed:
                yield own_end, start
            own_end, is_disturbed = end, False
    if is_disturbed:
        yield own_end, placed[-1][0][1]
