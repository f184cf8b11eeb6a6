"""Makes the trace document of a merged transcript."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from typing import Any

import msgspec
from msgspec import structs

from wind.agents import registry, totals
from wind.agents.base import Agent
from wind.agents.registry import line_format
from wind.agents.transcripts import TranscriptFiles
from wind.merge import redactions
from wind.model import events, numbering, records
from wind.model.bundle import Bundle
from wind.model.records import Json, MadeCommit, Metadata, Shape, Trace
from wind.util import log

LAST_REVISION = 2**31 - 1
_UNKNOWN = "unknown"  # Sorts after any time.


def is_newer(new: Trace, held: Trace) -> bool:
    """Tell whether `new` is the later, by its last message first: revisions are per machine."""
    ends = [records.utc(one.metadata.ended_at) or _UNKNOWN for one in (new, held)]
    return (ends[0], held.running, new.revision) > (ends[1], False, held.revision)


def next_revision(held: Trace, new: Trace) -> int:
    return min(max(held.revision + 1, new.revision), LAST_REVISION)


def joined(newer: Metadata, older: Metadata) -> Metadata:
    """Join all but the counts and commits: the start is the earlier's, and the rest the newer's."""
    merged = msgspec.convert(msgspec.to_builtins(newer), Metadata)
    for ours, theirs in ((merged, older), (merged.provenance, older.provenance)):
        for name, value in structs.asdict(theirs).items():
            if getattr(ours, name) is None:
                setattr(ours, name, value)
    first = min(older, newer, key=lambda one: records.utc(one.started_at) or _UNKNOWN)
    merged.model = first.model or merged.model
    merged.base_commit = first.base_commit or merged.base_commit
    merged.started_at, merged.ended_at = first.started_at, newer.ended_at
    merged.inherits = sorted({*(newer.inherits or ()), *(older.inherits or ())}) or None
    merged.heads = (older.heads or {}) | (newer.heads or {}) or None
    # Markers do not say which secret they stand for, so a sum could count one twice.
    removed = Counter(newer.provenance.redactions) | Counter(older.provenance.redactions)
    merged.provenance.redactions = dict(removed)
    merged.provenance.findings = records.joined_findings(
        newer.provenance.findings, older.provenance.findings
    )
    shape = merged.provenance.session = structs.replace(merged.provenance.session or Shape())
    shape.duration_ms = _milliseconds(merged.started_at, merged.ended_at)
    shape.partial = _is_partial(newer) or _is_partial(older)
    if (began := older.provenance.session) and not shape.continues:
        shape.continues, shape.continues_turn = began.continues, began.continues_turn
    return merged


def continued(earlier: Metadata, segment: Metadata) -> Metadata:
    """Make the metadata of a trace from what it was, and that of a segment that is added to it."""
    merged = joined(segment, earlier)
    merged.model, merged.started_at = earlier.model or segment.model, earlier.started_at
    merged.ended_at = max(earlier.ended_at or "", segment.ended_at or "") or None
    merged.uncommitted, provenance = segment.uncommitted, merged.provenance
    provenance.harness.version = provenance.harness.version or earlier.provenance.harness.version
    totals.copy_counts(provenance, earlier.provenance)
    totals.add_counts(provenance, segment.provenance)
    if shape := provenance.session:
        shape.turns = turns(earlier) + turns(segment)
        shape.duration_ms = _milliseconds(merged.started_at, merged.ended_at)
        shape.partial = _is_partial(segment)
    return merged


def ended(running: Metadata, last: Bundle, transcript: TranscriptFiles) -> Metadata:
    """Give the metadata of a running trace's `transcript` the end that its `last` capture had."""
    told = last.trace.metadata.provenance.session or Shape()
    shape = structs.replace(running.provenance.session or Shape(), end_reason=told.end_reason)
    if told.partial and not log.best_effort("gaps", lambda: _are_gaps_filled([last], transcript)):
        shape.partial = True
    return structs.replace(running, provenance=structs.replace(running.provenance, session=shape))


def turns(metadata: Metadata) -> int:
    return (metadata.provenance.session and metadata.provenance.session.turns) or 0


def with_state(document: Json, *, running: bool) -> Json:
    rest = {key: value for key, value in document.items() if key != "running"}
    return rest | {"running": True} if running else rest


def recounted(newer: Bundle, older: Bundle, transcript: TranscriptFiles) -> Metadata:
    """Join the metadata of two bundles, and count their merged `transcript`."""
    merged = joined(newer.trace.metadata, older.trace.metadata)
    provenance, shape = merged.provenance, merged.provenance.session or Shape()
    if agent := registry.for_harness(provenance.harness.name):
        servers = {
            name
            for one in (newer, older)
            for name in one.trace.metadata.provenance.mcp_servers or ()
        }
        if counted := log.best_effort("totals", lambda: totals.add_up(agent.read(transcript))):
            counted.write_to(provenance, servers)
            shape.turns = counted.main.turns
    if shape.partial:
        filled = log.best_effort("gaps", lambda: _are_gaps_filled((newer, older), transcript))
        shape.partial = not filled
    return merged


def commits(sources: Iterable[Bundle], transcript: TranscriptFiles) -> list[MadeCommit]:
    """List each commit once, in the turn that it has in `transcript`. The first source's leads."""
    found: dict[str, MadeCommit] = {}
    merged_turns: dict[object, int] = {}
    for source in sources:
        made, numbers = source.trace.metadata.commits or [], {}
        agent = registry.for_harness(source.trace.metadata.provenance.harness.name)
        if agent and any(commit.sha not in found for commit in made):
            merged_turns = merged_turns or _turn_numbers(agent, transcript)
            numbers = {
                n: merged_turns.get(turn, n) for turn, n in _turn_numbers(agent, source).items()
            }
        for commit in made:
            renumbered = structs.replace(commit, turn=numbers.get(commit.turn, commit.turn))
            found[commit.sha] = _better_scrubbed(found.get(commit.sha, renumbered), commit)
    return sorted(found.values(), key=lambda commit: commit.turn)


def with_metadata(document: Json, metadata: Metadata) -> Json:
    """Replace the document's metadata, but for the fields that a newer client added."""
    before = msgspec.to_builtins(msgspec.convert(document["metadata"], Metadata))
    after = msgspec.to_builtins(metadata)
    return document | {"metadata": _patched(document["metadata"], before, after)}


def _patched(sent: Any, before: Any, after: Any) -> Any:
    if before == after:
        return sent
    if not all(isinstance(one, dict) for one in (sent, before, after)):
        return after
    unknown = {key: value for key, value in sent.items() if key not in before}
    return unknown | {key: _patched(sent.get(key), before.get(key), after[key]) for key in after}


def _better_scrubbed(commit: MadeCommit, other: MadeCommit) -> MadeCommit:
    return structs.replace(commit, subject=redactions.better(commit.subject, other.subject))


def _turn_numbers(agent: Agent, transcript: TranscriptFiles) -> dict[object, int]:
    """Give the number of each turn, by something that it has in any copy."""
    numbers: dict[object, int] = {}
    seen: Counter[object] = Counter()

    def read() -> None:
        for number, thread, event in numbering.numbered(agent.read(transcript)):
            if isinstance(event, events.Prompt) and not (thread.subagent or thread.inherited):
                turn = (event.id, event.time) if event.id or event.time else hash(event.text)
                seen[turn] += 1
                numbers[turn, seen[turn]] = number

    log.best_effort("turns", read)
    return numbers


def _are_gaps_filled(sources: Iterable[Bundle], transcript: TranscriptFiles) -> bool:
    """Tell whether each partial source shows what it left out, and the other had all of that."""
    for source in sources:
        if _is_partial(source.trace.metadata):
            gaps = line_format(source.trace.metadata.provenance.harness.name).gaps
            if not (left_out := gaps(source)) or left_out & gaps(transcript):
                return False
    return True


def _is_partial(metadata: Metadata) -> bool:
    return bool(metadata.provenance.session and metadata.provenance.session.partial)


def _milliseconds(start: str | None, end: str | None) -> int | None:
    start, end = records.utc(start), records.utc(end)
    if not (start and end):
        return None
    return round(
        (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds() * 1000
    )
