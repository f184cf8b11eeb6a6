"""Cuts a Claude Code transcript down to what was written while connected."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import msgspec

from wind.agents import consent, stretches
from wind.agents.claude import lines, outline, side_files
from wind.agents.claude.outline import Outline, is_conversation
from wind.agents.claude.reader import FORK_FILE
from wind.agents.runs import Run
from wind.agents.transcripts import Part, Selection
from wind.model import bundle, records
from wind.util import files
from wind.util.errors import TooLarge
from wind.util.files import Span
from wind.util.spans import merged


def select(
    conversation: str, runs: Sequence[Run], others: Sequence[Sequence[Run]]
) -> Selection | None:
    path = lines.transcript_of(runs)
    if path is None:
        return None
    size = path.stat().st_size
    bundle.check_transcript(path)
    if _is_plainly_whole(path, size, runs):
        has_turns = any(is_conversation(line) for _, line in lines.scan(path, (0, size)))
        whole = _parts(conversation, path, [(0, size)], 0, whole=True)
        return Selection(whole, partial=False) if has_turns else None

    own_start = _own_start(path, conversation, runs, others, size)
    turns = Outline(path, (own_start, size), is_shared=not all(run.was_alone for run in runs))
    decided = consent.decide(turns.entries, runs)
    if not any(entry.is_conversation and decided.allows(entry) for entry in turns.entries):
        return None
    copies = _ids(path, (0, own_start))
    originals = consent.connected_originals(copies, others, partial(_connected_ids, others=others))
    inherits = sum(map(len, originals.values())) == len(copies)
    is_complete = inherits and not (decided.withheld or turns.has_handoff)

    kept = stretches.kept(turns.stretches, decided, with_quotes=is_complete)
    if inherits:
        copied = [(0, own_start)]
        kept = merged([*kept, *(copied if is_complete else _without_quotes(path, copied))])
    fork_start = own_start if inherits else 0
    # Short of a turn that is under way, at most.
    is_whole = kept == [(0, size)] or (
        is_complete and decided.has_only_captured_runs and not kept[1:]
    )
    parts = _parts(conversation, path, kept, fork_start, whole=is_whole)
    parents = list(originals) if inherits else []
    ancestors = sorted({*parents, *outline.ancestors(path, conversation, own_start)})
    is_partial = decided.is_partial or not inherits
    return Selection(parts, is_partial, ancestors=ancestors, inherits=parents)


def select_grown(
    conversation: str, runs: Sequence[Run], sizes: Mapping[str, int]
) -> list[Part] | None:
    path, start = lines.transcript_of(runs), sizes.get(f"{conversation}.jsonl", 0)
    if path is None or (size := path.stat().st_size) < start:
        return None
    bundle.check_size(size)
    turns = Outline(path, (start, size), is_shared=not runs[-1].was_alone)
    decided = consent.decide(turns.entries, runs, is_tail=True)
    if decided.withheld or turns.has_handoff or not decided.has_only_captured_runs:
        return None
    kept = merged([(0, start), *stretches.kept(turns.stretches, decided, with_quotes=True)])
    return None if kept[1:] else _parts(conversation, path, kept, 0, whole=True)


def transcripts(runs: Sequence[Run]) -> list[Path]:
    return [path] if (path := lines.transcript_of(runs)) else []


def everything(
    path: Path, inherited_ids: set[str], relatives: set[str], is_excluded: Callable[[str], bool]
) -> Selection | None:
    """Select a conversation to import. `inherited_ids` are lines of `relatives` it may fork."""
    size = path.stat().st_size
    bundle.check_transcript(path)
    own_start = outline.own_start(path, path.stem, size, inherited_ids=inherited_ids)
    spoken = (line for _, line in lines.scan(path, (own_start, size)) if is_conversation(line))
    first = next(spoken, None)
    if first is None or (first.wind_handoff and all(line.wind_handoff for line in spoken)):
        return None
    named = outline.ancestors(path, path.stem, own_start)
    if first.wind_handoff or (own_start and any(map(is_excluded, named | relatives))):
        own = _without_quotes(path, [(own_start, size)])
        return Selection(_parts(path.stem, path, own, 0, whole=False), partial=bool(own_start))
    parts = _parts(path.stem, path, [(0, size)], own_start, whole=True)
    return Selection(parts, partial=False, inherits=sorted(filter(records.is_id, named)))


def _is_plainly_whole(path: Path, size: int, runs: Sequence[Run]) -> bool:
    """Tell, without parsing the file, whether consent could find no turn in it to leave out."""
    if not (runs[0].source in ("startup", "clear") and all(x.ended and x.was_alone for x in runs)):
        return False
    if [(event.kind, event.size) for run in runs for event in run.events][1:] == [("end", size)]:
        # Only its start and end were heard, so turns are judged by their directory alone.
        return len(outline.values_of(path, size, b"cwd")) == 1
    named = {turn for run in runs for turn in run.turns}
    if not (named and outline.values_of(path, size, b"promptId") <= named):
        return False
    # An older version's turns have no ids, so look at what came after each run's last hook.
    ends = [max(event.size or 0 for event in run.events) for run in runs]
    starts = [*(run.events[0].size or size for run in runs[1:]), size]
    between = (line for gap in zip(ends, starts, strict=True) for _, line in lines.scan(path, gap))
    return not any(line.starts_input and not line.prompt_id for line in between)


def _parts(
    conversation: str, path: Path, kept: list[Span], own_start: int, *, whole: bool
) -> list[Part]:
    parts = [Part.of(f"{conversation}.jsonl", path, kept)]
    if own_start:
        parts.append(_fork_part(conversation, path, kept, own_start))
    for name, side_path, spans in side_files.select(path, None if whole else kept):
        parts.append(Part.of(f"{conversation}/{name}", side_path, spans))
    return parts


def _own_start(
    path: Path, conversation: str, runs: Sequence[Run], others: Sequence[Sequence[Run]], size: int
) -> int:
    first = runs[0]
    if first.source not in ("fork", None):
        return 0
    # Version 2.1.196 announces a fork as a resume of its parent, and the fork itself not at all.
    parents = [
        other
        for other in others
        if any(
            run.pid == first.pid and run.source == "resume" and run.only_started for run in other
        )
    ]
    forked = first.source == "fork" or first.events[0].size is None or parents
    if forked and any(event.kind == "prompt" for event in first.events):
        turns = {turn for run in runs for turn in run.turns}
        return outline.own_start(path, conversation, size, turns=turns)
    elders = [one for one in map(lines.transcript_of, parents) if one and one != path]
    inherited = {uuid for one in elders for uuid in _ids(one, (0, one.stat().st_size))}
    return outline.own_start(path, conversation, size, inherited_ids=inherited)


def _connected_ids(runs: Sequence[Run], others: Sequence[Sequence[Run]]) -> set[str]:
    """Return the ids of the lines that a conversation wrote itself while connected."""
    path = lines.transcript_of(runs)
    if path is None:
        return set()
    size = path.stat().st_size
    try:
        turns = Outline(path, (_own_start(path, path.stem, runs, others, size), size))
    except TooLarge:
        return set()
    owners = consent.decide(turns.entries, runs).owners
    return {uuid for uuid, entry in turns.entry_of.items() if entry in owners}


def _ids(path: Path, span: Span) -> set[str]:
    return {line.uuid or "" for _, line in lines.scan(path, span) if is_conversation(line)}


def _without_quotes(path: Path, spans: list[Span]) -> list[Span]:
    scanned = (found for span in spans for found in lines.scan(path, span))
    return merged(span for span, line in scanned if not outline.quotes_history(line))


def _fork_part(conversation: str, path: Path, spans: list[Span], own_start: int) -> Part:
    before = [(start, min(end, own_start)) for start, end in spans]
    count = sum(chunk.count(b"\n") for chunk in files.read_spans(path, before))
    record = msgspec.json.encode({"version": 1, "inherited_lines": count}) + b"\n"
    return Part.of_bytes(f"{conversation}/{FORK_FILE}", record)
