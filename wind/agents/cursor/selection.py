"""Cuts a Cursor conversation down to what was written while connected.

Its transcript has no ids or times, so a turn is known by its prompt, or by its place in the file.
"""

import glob
from collections.abc import Callable, Sequence
from itertools import chain, islice
from pathlib import Path

from msgspec.structs import replace

from wind.agents import consent
from wind.agents.consent import Entry
from wind.agents.cursor import sources
from wind.agents.cursor.sources import TranscriptTurn
from wind.agents.runs import Run
from wind.agents.transcripts import Part, Selection
from wind.model import bundle
from wind.util.files import Span
from wind.util.spans import merged

RECENT_SECONDS = 15 * 60


def select(
    conversation: str, runs: Sequence[Run], others: Sequence[Sequence[Run]]
) -> Selection | None:
    ended = [run for run in runs if run.ended]
    # A subagent's tools report an id of their own, which never starts, prompts or stops.
    if not any(event.kind in ("start", "prompt", "stop") for run in ended for event in run.events):
        return None
    path = next(iter(transcripts(runs)), None)
    size = path.stat().st_size if path else 0
    if path:
        bundle.check_transcript(path)
    turns = sources.written(sources.lines_of(path))
    entries = _entries(turns, runs)
    decided = consent.decide(entries, [_translated(run, turns) for run in runs])
    kept = [turn.span for turn, entry in zip(turns, entries, strict=True) if decided.allows(entry)]
    is_partial = decided.is_partial

    journal, has_turns = _journal_of(ended)
    if not (kept or has_turns):
        return None
    whole = not is_partial and len(ended) == len(runs)
    parts = (
        _parts(conversation, path, [(0, size)] if whole else merged(kept), whole) if path else []
    )
    subagents = {part.name.removesuffix(".jsonl") for part in parts}
    for other in others:  # A subagent's calls are recorded under an id of its own.
        its_journal = other[0].journal if other else None
        name = f"{conversation}/subagents/{its_journal.parent.suffix[1:]}" if its_journal else ""
        if its_journal and name in subagents and (spans := _journal_of(other)[0]):
            parts.append(Part.of(f"{name}/{sources.JOURNAL_FILE}", its_journal, spans))
    if journal and runs[0].journal:
        parts.append(Part.of(f"{conversation}/{sources.JOURNAL_FILE}", runs[0].journal, journal))
    return Selection(parts, is_partial)


def transcripts(runs: Sequence[Run]) -> list[Path]:
    """Find the latest transcript that exists, or else one of its name in another project."""
    named = [Path(event.transcript) for run in runs for event in run.events if event.transcript]
    elsewhere = (
        found
        for path in named[-1:]
        for projects in path.parents
        if projects.name == "projects"
        for found in projects.glob(f"*/agent-transcripts/**/{glob.escape(path.name)}")
        if found.parent.name != "subagents"
    )
    return list(islice((path for path in chain(reversed(named), elsewhere) if path.is_file()), 1))


def everything(path: Path, is_excluded: Callable[[str], bool]) -> Selection | None:
    size = path.stat().st_size
    return Selection(_parts(path.stem, path, [(0, size)], True), partial=False) if size else None


def _parts(conversation: str, path: Path, spans: list[Span], with_subagents: bool) -> list[Part]:
    size = path.stat().st_size
    parts = [
        Part.of(f"{conversation}.jsonl", path, [(start, min(end, size)) for start, end in spans])
    ]
    if with_subagents and path.parent.name == path.stem:
        for side in sorted(path.parent.glob("subagents/*.jsonl")):
            if not side.is_symlink():
                name = f"{conversation}/subagents/{side.name}"
                parts.append(Part.of(name, side, [(0, side.stat().st_size)]))
    return parts


def _journal_of(runs: Sequence[Run]) -> tuple[list[Span], bool]:
    """Return the journal's spans that those runs wrote, and whether they hold any turn."""
    recorded = {event.time: event for run in runs for event in run.events}
    spans, offset, has_turns = [], 0, False
    for raw in sources.lines_of(runs[0].journal):
        start, offset = offset, offset + len(raw) + 1
        time = sources.record(raw).get("time")
        if isinstance(time, float) and time in recorded:
            spans.append((start, offset))
            has_turns = has_turns or recorded[time].turn is not None
    return merged(spans), has_turns


def _entries(turns: list[TranscriptTurn], runs: Sequence[Run]) -> list[Entry]:
    """List the turns, each under the id of the hook that announced its words."""
    worktree = next((run.worktree for run in runs if run.worktree), None)  # It has its own file.
    entries = [
        Entry(position=turn.span[0], directory=worktree, is_conversation=turn.prompt is not None)
        for turn in turns
    ]
    journal = sources.heard(sources.journal(sources.lines_of(runs[0].journal)))
    heard = {turn.id: turn for turn in journal}
    events = [event for run in runs for event in run.events]
    began_here = runs[0].source is not None or len(turns) == 1
    free = range(len(turns))
    prompts = [(run, one) for run in runs for one in run.events if one.kind == "prompt"]
    for run, prompt in prompts:
        size, last = prompt.size or 0, max(event.size or 0 for event in run.events)
        if announced := heard.get(str(prompt.turn)):
            same = [index for index in free if announced.asked(turns[index].prompt)]
        else:  # The worker that saves its words was killed.
            same = [index for index in free if size <= turns[index].span[0] < last]
        # The same words may have been said before, unconnected: prefer what was written since.
        since = [index for index in same if turns[index].span[1] > size]
        for index in (since or (same if began_here else []))[:1]:
            entries[index].ids.add(str(prompt.turn))
            free = range(index + 1, len(turns))
    first_named = next((event.turn for event in events if event.turn), None)
    stopped = {event.turn for event in events if event.kind == "stop"}  # An interrupt stops twice.
    is_accounted_for = len(turns) <= max(len(stopped), 1)
    for entry in entries:
        if not entry.ids:  # Without an id, a turn would pass for that of any prompt before it.
            entry.ids.add(first_named if first_named and began_here and is_accounted_for else "")
    return entries


def _translated(run: Run, turns: list[TranscriptTurn]) -> Run:
    first, *rest = run.events
    size = first.size or 0
    if first.begins_run and size:  # It says the same whether the conversation is new or not.
        first = replace(first, source="resume")
    # Hooks are not waited for, and a headless run announces no prompt: a turn may have begun.
    begun = next((turn.span for turn in turns if turn.span[0] < size < turn.span[1]), None)
    if begun and first.kind != "prompt":
        first = replace(first, size=begun[0])
    # A chat never ends. It was running at `wind connect` if that came in a turn or soon after.
    since_written = (first.connected_at or 0) - (first.modified or 0)
    was_running = first.turn and (first.kind != "prompt" or 0 < since_written < RECENT_SECONDS)
    return replace(run, events=[first, *rest], adopted=bool(run.adopted and was_running))
