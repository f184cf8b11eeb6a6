"""Cuts a Claude Code transcript down to what was written while connected."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import msgspec

from wind.agents.claude import history, intrusions, lines, side_files
from wind.agents.claude.lines import Line
from wind.agents.claude.reader import FORK_FILE
from wind.agents.runs import Run
from wind.agents.transcripts import Part, Selection
from wind.model import bundle, records
from wind.util import files
from wind.util.errors import TooLarge
from wind.util.files import Span
from wind.util.spans import gaps, merged

# Bookkeeping that quotes earlier turns, wherever in the file it is written.
_QUOTES_HISTORY = ("api-request-blob", "last-prompt", "ai-title", "custom-title", "summary")


def select(
    conversation: str, runs: Sequence[Run], others: Sequence[Sequence[Run]]
) -> Selection | None:
    path = history.transcript_of(runs)
    if path is None:
        return None
    size = path.stat().st_size
    bundle.check_transcript(path)
    written = list(zip(runs, history.written_by(path, runs, size), strict=True))
    own_start = _own_start(path, conversation, runs, others, size)
    own = _own_spans(path, written, own_start, size)
    if not any(_is_conversation(line) for span in own for _, line in lines.scan(path, span)):
        return None
    parents = _connected_parents(path, own_start, others) if written[0][1][0] == 0 else []
    inherited = [(0, own_start)] if parents else []
    running = [span for run, span in written if not run.ended]

    unconnected = gaps(merged([*inherited, *own, *running]), size)
    is_partial = any(
        _is_conversation(line) for gap in unconnected for _, line in lines.scan(path, gap)
    )
    kept = merged([*inherited, *own])
    if is_partial:
        kept = _without_quotes(path, kept)
    elif not running:
        kept = [(0, size)]

    whole = not (is_partial or running)
    fork_start = own_start if inherited else 0
    parts = _parts(conversation, path, kept, fork_start, whole=whole)
    ancestors = sorted({*parents, *history.ancestors(path, conversation, own_start)})
    return Selection(parts, is_partial, ancestors=ancestors, inherits=parents)


def everything(
    path: Path, inherited_ids: set[str], relatives: set[str], is_excluded: Callable[[str], bool]
) -> Selection | None:
    """Select a conversation to import. `inherited_ids` are lines of `relatives` it may fork."""
    size = path.stat().st_size
    bundle.check_transcript(path)
    own_start = history.own_start(path, path.stem, size, inherited_ids=inherited_ids)
    if not any(_is_conversation(line) for _, line in lines.scan(path, (own_start, size))):
        return None
    named = history.ancestors(path, path.stem, own_start)
    if own_start and any(map(is_excluded, named | relatives)):
        own = _without_quotes(path, [(own_start, size)])
        return Selection(_parts(path.stem, path, own, 0, whole=False), partial=True)
    parts = _parts(path.stem, path, [(0, size)], own_start, whole=True)
    return Selection(parts, partial=False, inherits=sorted(filter(records.is_id, named)))


def _own_spans(
    path: Path, written: list[tuple[Run, Span]], own_start: int, size: int
) -> list[Span]:
    """Find what the ended runs wrote, less inherited lines and those of another process."""
    own = [(run, (max(start, own_start), end)) for run, (start, end) in written]
    outside = gaps(merged(span for run, span in own if run.ended), size)
    return gaps(merged([*outside, *intrusions.find(path, own)]), size)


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
        if any(run.pid == first.pid and run.source == "resume" and run.idle for run in other)
    ]
    forked = first.source == "fork" or first.events[0].size is None or parents
    if forked and any(event.kind == "prompt" for event in first.events):
        turns = {turn for run in runs for turn in run.turns}
        return history.own_start(path, conversation, size, turns=turns)
    elders = [one for one in map(history.transcript_of, parents) if one and one != path]
    inherited = {uuid for one in elders for uuid in _ids(one, [(0, one.stat().st_size)])}
    return history.own_start(path, conversation, size, inherited_ids=inherited)


def _connected_parents(path: Path, own_start: int, others: Sequence[Sequence[Run]]) -> list[str]:
    """Name the conversations that wrote a fork's inherited lines, if all did so while connected."""
    unexplained, parents = _ids(path, [(0, own_start)]), []
    for runs in others if unexplained else ():
        if theirs := unexplained & _connected_ids(runs, others):
            unexplained -= theirs
            parents.append(runs[0].conversation)
    return [] if unexplained else parents


def _connected_ids(runs: Sequence[Run], others: Sequence[Sequence[Run]]) -> set[str]:
    """Return the ids of the lines that a conversation wrote itself while connected."""
    path = history.transcript_of(runs)
    if path is None:
        return set()
    size = path.stat().st_size
    try:
        own_start = _own_start(path, path.stem, runs, others, size)
        ended = [msgspec.structs.replace(run, ended=True) for run in runs]
        written = list(zip(ended, history.written_by(path, runs, size), strict=True))
        return _ids(path, _own_spans(path, written, own_start, size))
    except TooLarge:
        return set()


def _ids(path: Path, spans: Iterable[Span]) -> set[str]:
    messages = (
        line for span in spans for _, line in lines.scan(path, span) if _is_conversation(line)
    )
    return {line.uuid or "" for line in messages}


def _is_conversation(line: Line) -> bool:
    """Tell whether the line is conversation, not bookkeeping."""
    if line.type == "user":
        return not line.is_built_in_command
    return line.is_answer


def _without_quotes(path: Path, spans: list[Span]) -> list[Span]:
    scanned = (found for span in spans for found in lines.scan(path, span))
    return merged(span for span, line in scanned if line.type not in _QUOTES_HISTORY)


def _fork_part(conversation: str, path: Path, spans: list[Span], own_start: int) -> Part:
    before = [(start, min(end, own_start)) for start, end in spans]
    count = sum(chunk.count(b"\n") for chunk in files.read_spans(path, before))
    record = msgspec.json.encode({"version": 1, "inherited_lines": count}) + b"\n"

    def chunks() -> Iterator[bytes]:
        yield record

    return Part(f"{conversation}/{FORK_FILE}", len(record), chunks)
