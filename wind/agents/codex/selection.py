"""Cuts a Codex conversation down to what was written while connected."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import msgspec
from msgspec.structs import replace

from wind.agents import consent, stretches
from wind.agents.codex import hook, rollouts
from wind.agents.codex.lines import Header
from wind.agents.codex.outline import Outline, Turn
from wind.agents.codex.rollouts import Family, Rollout
from wind.agents.consent import Consent
from wind.agents.runs import HookEvent, Run
from wind.agents.transcripts import Part, Selection
from wind.model import records
from wind.util.files import Span
from wind.util.spans import merged

_FILE_SPACING = 1 << 48  # A thread can go on in a new file, so each file has a range of positions.
_TERMINAL = ("codex-tui", "codex_exec")  # Originators. An editor has a server of its own.


def select(
    conversation: str, runs: Sequence[Run], others: Sequence[Sequence[Run]]
) -> Selection | None:
    family = rollouts.family(conversation, runs)
    mains, subagents = _outlines(family.mains), list(map(Outline, family.subagents))
    decided = _decide(mains, subagents, runs)
    if not any(decided.allows(turn) for outline in mains for turn in outline.turns):
        return None
    parents = _connected_ancestors(family.mains[0], others)
    partial = parents is None or decided.is_partial
    parts = [part for one in [*mains, *subagents] if (part := _cut(one, decided, partial=partial))]
    name = None if partial else rollouts.name_file(family.mains[0])  # It may tell of any turn.
    parts += [name] if name else []
    digest = repr([*name.chunks()]) if name else ""
    inherits = [] if partial or parents is None else parents
    ancestors = [one for one, _ in _ancestors(family.mains[0])]
    return Selection(parts, partial, digest, ancestors=ancestors, inherits=inherits)


def select_grown(
    conversation: str, runs: Sequence[Run], sizes: Mapping[str, int]
) -> list[Part] | None:
    family = rollouts.family(conversation, runs)
    if len(family.mains) != 1 or family.mains[0].name not in sizes:
        return None
    main = Outline(family.mains[0], 0, sizes[family.mains[0].name])
    subagents = [Outline(one, None, sizes.get(one.name, 0)) for one in family.subagents]
    decided = _decide([main], subagents, runs, is_tail=True)
    if decided.withheld or main.has_handoff:
        return None
    parts = []
    for one in [main, *subagents]:
        if start := sizes.get(one.rollout.name):
            rest = stretches.kept(one.stretches, decided, with_quotes=True, origin=one.origin)
            parts.append(_part(one.rollout, merged([(0, start), *rest])))
        elif part := _cut(one, decided, partial=False):
            parts.append(part)
    name = rollouts.name_file(family.mains[0])
    return [*parts, name] if name else parts


def whole(family: Family, is_excluded: Callable[[str], bool]) -> Selection | None:
    """Select a whole conversation for an import."""
    mains = list(map(Outline, family.mains))
    turns = (turn for outline in mains for turn in outline.turns)
    if not any(turn.origin == "prompt" or turn.asked_model for turn in turns):
        return None
    outlines = [*mains, *map(Outline, family.subagents)]
    ancestors = [name for name, _ in _ancestors(family.mains[0])]
    if (partial := any(map(is_excluded, ancestors))) or mains[0].has_handoff:
        return Selection([_part(one.rollout, _own_spans(one)) for one in outlines], partial)
    parts = [_part(one.rollout, [(0, one.size)]) for one in outlines]
    return Selection(parts, partial=False, inherits=ancestors)


def _own_spans(outline: Outline) -> list[Span]:
    return merged((one.start, one.end) for one in outline.stretches if not one.quotes_history)


def _outlines(mains: list[Rollout]) -> list[Outline]:
    return [Outline(rollout, index * _FILE_SPACING) for index, rollout in enumerate(mains)]


def _decide(
    mains: list[Outline], subagents: list[Outline], runs: Sequence[Run], *, is_tail: bool = False
) -> Consent:
    turns = [turn for outline in mains for turn in outline.turns]
    by_id = {name: turn for turn in turns for name in turn.ids}
    delegated = [turn for outline in subagents for turn in outline.turns]
    for turn in delegated:
        turn.origin = "agent"
        turn.follows = by_id.get(turn.root) if turn.root else _under_way(turns, turn.time)
        turn.ids |= {turn.root} if turn.root else set()
    by_name = {outline.rollout.name: outline for outline in mains}
    translated = [
        replace(
            run, events=[_positioned(one, by_name) for one in run.events], adopted=_is_adopted(run)
        )
        for run in runs
    ]
    return consent.decide([*turns, *delegated], translated, is_tail=is_tail)


def _under_way(turns: list[Turn], time: float | None) -> Turn | None:
    return next((turn for turn in reversed(turns) if (turn.time or 0) <= (time or 0)), None)


def _positioned(event: HookEvent, mains: dict[str, Outline]) -> HookEvent:
    """Turn the size of one file into a position among them all."""
    outline = mains.get(rollouts.name_of(event.transcript or ""))
    if outline is None:
        return replace(event, transcript=None, size=None)
    size = event.size or 0
    begun = [turn for turn in outline.turns if turn.start < size] if event.begins_run else []
    if begun and (begun[-1].under_way_at or size) >= size:  # It waits for the first prompt.
        turn = next(iter(begun[-1].ids), None)
        return replace(event, turn=turn, size=(outline.origin or 0) + begun[-1].start)
    return replace(event, size=(outline.origin or 0) + size)


def _is_adopted(run: Run) -> bool:
    """Tell whether the run was going on when the worktree was connected.

    A resumed conversation can be reviewed, or closed again, before its start hook has fired.
    """
    first = run.events[0]
    if not (run.adopted and first.kind in ("prompt", "end")):
        return run.adopted
    rollout = rollouts.latest([Run([first])])
    if rollout is None or first.kind == "prompt":
        return rollout is not None
    if not (first.connected_at and first.duration_ms):
        return False
    was_open = first.time - first.duration_ms / 1000 < first.connected_at
    # A server keeps a thread open for a while after the person has left it.
    ends_at_once = first.source != hook.DAEMON and rollout.header.originator in _TERMINAL
    return was_open and (ends_at_once or (first.modified or 0) > first.connected_at)


def _ancestors(rollout: Rollout) -> Iterator[tuple[str, Rollout | None]]:
    """Yield each thread that a fork continues from, nearest first, with its file if present."""
    seen = set()
    child: Rollout | None = rollout
    while child and (parent := _source_of(child.header)) and records.is_id(parent):
        nearby = rollouts.near(child.path)
        path = next((p for p in nearby if rollouts.name_of(p).endswith(f"{parent}.jsonl")), None)
        child = rollouts.load(path) if path and parent not in seen else None
        seen.add(parent)
        yield (child and child.header.id) or parent, child


def _connected_ancestors(rollout: Rollout, others: Sequence[Sequence[Run]]) -> list[str] | None:
    """Name all that a fork continues from; None unless all of that is in this session."""
    found = []
    for name, parent in _ancestors(rollout):
        if parent is None:
            return None
        base = rollout.header.history_base
        until = base.end_ordinal_exclusive if base else None
        [outline] = _outlines([parent])
        copies = {turn for turn in outline.turns if until is None or (turn.ordinal or 0) < until}
        theirs = [runs for runs in others if parent.path in rollouts.named_by(runs)]
        if copies.difference(*(_decide([outline], [], runs).owners for runs in theirs)):
            return None
        found.append(name)
        rollout = parent
    return found


def _source_of(header: Header) -> str | None:
    return header.history_base.thread_id if header.history_base else header.forked_from_id


def _cut(outline: Outline, decided: Consent, *, partial: bool) -> Part | None:
    if (partial or outline.turns) and not any(map(decided.allows, outline.turns)):
        return None
    with_quotes = not (partial or outline.has_handoff)
    spans = stretches.kept(
        outline.stretches, decided, with_quotes=with_quotes, origin=outline.origin
    )
    if not spans or spans[0][0] == 0 or not outline.rollout.header.id:
        return _part(outline.rollout, spans) if spans else None
    return _part(outline.rollout, spans, _bare_header(outline.rollout.header))


def _bare_header(header: Header) -> bytes:
    """Build a header without the folder, branch and remote, to replace an unconnected run's."""
    bare = Header(header.id, header.session_id, header.cli_version, source=header.source)
    return msgspec.json.encode({"type": "session_meta", "payload": bare}) + b"\n"


def _part(rollout: Rollout, spans: list[Span], first_line: bytes = b"") -> Part:
    def read(chosen: list[Span]) -> Iterator[bytes]:
        yield from (first_line[start : end or None] for start, end in chosen if start < 0)
        yield from rollouts.chunks(rollout.path, [span for span in chosen if span[0] >= 0])

    ahead = [(-len(first_line), 0)] if first_line else []  # As if it stood before the file.
    return Part(rollout.name, [*ahead, *spans], read, rollout.path)
