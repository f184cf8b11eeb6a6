"""Finds which run wrote each turn of a rollout.

Hooks name their turns, and that decides. Sizes settle the rest: a `!` command or a compaction
fires no hook, and the start hook waits for the first prompt, by when its turn has begun.
"""

import os
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from wind.agents.codex import hook, rollouts
from wind.agents.codex.outline import Outline, Turn
from wind.agents.runs import FRESH_SOURCES, Run
from wind.util.files import Span

_TERMINAL = ("codex-tui", "codex_exec")  # Originators. An editor has a server of its own.


def owners(outline: Outline, runs: Sequence[Run]) -> dict[Turn, Run]:
    """Map each turn to the run that wrote it. Turns written while not connected are left out."""
    found = {turn: run for run in runs for turn in _unnamed(outline, run)}
    for run in runs:
        named = run.turns
        found |= {turn: run for turn in outline.turns if turn.ids & named}
    # Working toward a goal, Codex begins turns by itself, and no hook fires until each one ends.
    for earlier, turn in pairwise(outline.turns):
        if earlier in found and turn.follows_on and turn.asked_model and not turn.prompted:
            found.setdefault(turn, found[earlier])
    return found


def sizes(outline: Outline, run: Run) -> list[int]:
    """List this file's size at each hook up to the run's first end.

    A daemon's pid can end the run again later.
    """
    found = []
    for event in run.events:
        if event.transcript and rollouts.name_of(event.transcript) == outline.rollout.name:
            found.append(event.size or 0)
        if event.kind == "end":
            break
    return found


def _unnamed(outline: Outline, run: Run) -> Iterator[Turn]:
    recorded, named = sizes(outline, run), run.turns
    adopted = _is_adopted(run)
    if not recorded:
        if adopted:
            yield from _before_revert(outline, run)
        return
    first_named = next((turn for turn in outline.turns if turn.ids & named), None)
    fresh = run.source in FRESH_SOURCES
    begin = 0 if adopted or fresh else _first_byte(outline, run, recorded[0])
    begin = min(begin, first_named.start) if first_named else begin
    # Where its prompts are being announced, one that was not may be another process's.
    announces = first_named and any(event.kind == "prompt" for event in run.events)
    unannounced_until = max(recorded) if not announces else recorded[0] if adopted else 0
    interloper = False
    for index, turn in enumerate(outline.turns):
        if turn.ids & named:
            interloper = False
        elif adopted and _is_elsewhere(turn, first_named, run):
            continue  # Connecting one checkout says nothing of what was done in another.
        elif turn.prompted and _had_its_hooks_missed(turn, run, (begin, max(recorded))):
            interloper = False
            yield turn
        elif turn.prompted and turn.start >= unannounced_until:
            interloper = True
            if fresh and index == 0 and not named:  # It is what fired the start hook.
                yield turn
        elif not interloper and begin <= turn.start < max(recorded):
            yield turn


def _had_its_hooks_missed(turn: Turn, run: Run, hooked: Span) -> bool:
    """Tell whether the run was there at the time, and no other process is known to have been."""
    after_start = turn.start >= hooked[0] or (
        run.source is None and run.was_connected_at(turn.began)
    )
    return after_start and turn.start < hooked[1] and run.presumably_wrote(turn.cwd)


def _is_adopted(run: Run) -> bool:
    """Tell whether the run was going on at the connect, and is to be taken from its start.

    A resumed conversation can be reviewed, or closed again, before its start hook has fired.
    Neither alone shows that it was going on when the worktree was connected.
    """
    first = run.events[0]
    if not run.adopted:
        return False
    if first.kind == "end":
        return _was_open_at_connect(run)
    return first.kind != "prompt" or rollouts.latest([Run([first])]) is not None


def _was_open_at_connect(run: Run) -> bool:
    """Tell whether a run with only an end event was open when the worktree was connected."""
    end, rollout = run.events[0], rollouts.latest([Run(run.events[:1])])
    if not (rollout and end.connected_at and end.duration_ms):
        return False
    if end.time - end.duration_ms / 1000 >= end.connected_at:
        return False
    # A server keeps a thread open for a while after the person has left it.
    ends_at_once = end.source != hook.DAEMON and rollout.header.originator in _TERMINAL
    return ends_at_once or (end.modified or 0) > end.connected_at


def _is_elsewhere(turn: Turn, first_named: Turn | None, run: Run) -> bool:
    if first_named:
        return turn.cwd != first_named.cwd
    return not Path(os.path.realpath(turn.cwd or "/")).is_relative_to(run.worktree or "/")


def _before_revert(outline: Outline, run: Run) -> Iterator[Turn]:
    """Yield the turns of a file that the conversation had left before the run's first hook."""
    for hooked_in in map(rollouts.load, rollouts.named_by([run])[:1]):
        if rollouts.age(outline.rollout.path) < rollouts.age(hooked_in.path):
            yield from (turn for turn in outline.turns if turn.cwd == hooked_in.header.cwd)


def _first_byte(outline: Outline, run: Run, size: int) -> int:
    begun = [turn for turn in outline.turns if turn.start < size]
    if run.source and begun:
        under_way_at = begun[-1].under_way_at
        if under_way_at is None or under_way_at >= size:
            return begun[-1].start
    return size
