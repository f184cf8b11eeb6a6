"""Cuts a Codex conversation down to what was written while connected."""

from collections.abc import Callable, Iterator, Sequence

import msgspec
from msgspec import Struct

from wind.agents.codex import ownership, rollouts
from wind.agents.codex.lines import Header
from wind.agents.codex.outline import Outline, Turn
from wind.agents.codex.rollouts import Family, Rollout
from wind.agents.runs import Run
from wind.agents.transcripts import Part, Selection
from wind.model import records
from wind.util.files import Span
from wind.util.spans import merged


class _File(Struct):
    outline: Outline
    owners: dict[Turn, Run]

    @property
    def is_connected(self) -> bool:
        return len(self.owners) == len(self.outline.turns)

    def keeps(self, turn: Turn | None) -> bool:
        return turn in self.owners and self.owners[turn].ended


def select(
    conversation: str, runs: Sequence[Run], others: Sequence[Sequence[Run]]
) -> Selection | None:
    family = rollouts.family(conversation, runs)
    mains = [_File(one, ownership.owners(one, runs)) for one in map(Outline, family.mains)]
    if not any(run.ended for file in mains for run in file.owners.values()):
        return None
    everything = [*mains, *_subagents(family.subagents, mains, runs)]
    parents = _connected_ancestors(family.mains[0], others)
    partial = parents is None or not all(file.is_connected for file in everything)
    parts = [part for file in everything if (part := _cut(file, partial=partial))]
    inherits = [] if partial or parents is None else parents
    ancestors = [name for name, _ in _ancestors(family.mains[0])]
    return Selection(parts, partial, ancestors=ancestors, inherits=inherits)


def whole(family: Family, is_excluded: Callable[[str], bool]) -> Selection | None:
    """Select a whole conversation for an import."""
    mains = list(map(Outline, family.mains))
    if not any(turn.prompted or turn.asked_model for outline in mains for turn in outline.turns):
        return None
    outlines = [*mains, *map(Outline, family.subagents)]
    ancestors = [name for name, _ in _ancestors(family.mains[0])]
    if any(map(is_excluded, ancestors)):
        return Selection([_part(one.rollout, _own_spans(one)) for one in outlines], partial=True)
    parts = [_part(one.rollout, [(0, one.size)]) for one in outlines]
    return Selection(parts, partial=False, inherits=ancestors)


def _own_spans(outline: Outline) -> list[Span]:
    own = (one for one in outline.stretches if one.role not in ("inherited", "retelling"))
    return merged((one.start, one.end) for one in own)


def _subagents(found: list[Rollout], mains: list[_File], runs: Sequence[Run]) -> Iterator[_File]:
    """Assign each subagent's turn to the run that wrote the turn that it works for."""
    run_of = {name: run for run in runs for name in run.turns}
    run_of |= {name: run for one in mains for turn, run in one.owners.items() for name in turn.ids}
    only_run = runs[-1] if all(file.is_connected for file in mains) else None
    for outline in map(Outline, found):
        owners = {}
        for turn in outline.turns:
            known = (run_of[name] for name in (*turn.ids, turn.root) if name in run_of)
            if run := next(known, None if turn.root else only_run):
                owners[turn] = run
        yield _File(outline, owners)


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
        outline = Outline(parent)
        theirs = [runs for runs in others if parent.path in rollouts.named_by(runs)]
        connected = {turn for runs in theirs for turn in ownership.owners(outline, runs)}
        inherited = (t for t in outline.turns if until is None or (t.ordinal or 0) < until)
        if not connected.issuperset(inherited):
            return None
        found.append(name)
        rollout = parent
    return found


def _source_of(header: Header) -> str | None:
    return header.history_base.thread_id if header.history_base else header.forked_from_id


def _cut(file: _File, *, partial: bool) -> Part | None:
    outline = file.outline
    spans = merged(_kept(file, partial=partial))
    if not spans or ((partial or outline.turns) and not any(map(file.keeps, outline.turns))):
        return None
    if spans[0][0] == 0 or not outline.rollout.header.id:
        return _part(outline.rollout, spans)
    return _part(outline.rollout, spans, _bare_header(outline.rollout.header))


def _kept(file: _File, *, partial: bool) -> Iterator[Span]:
    outline = file.outline
    all_kept = all(map(file.keeps, outline.turns))
    upcoming = iter(outline.turns)
    following = next(upcoming, None)
    # Lines of no turn are the run's up to its last hook; those ahead of all go with the first turn.
    loose_until = following.start if following and file.keeps(following) else 0
    runs = {id(run): run for run in file.owners.values()}
    last_hook = {key: max(ownership.sizes(outline, run), default=0) for key, run in runs.items()}
    for stretch in outline.stretches:
        if following and stretch.turn is following:
            loose_until = last_hook[id(file.owners[following])] if file.keeps(following) else 0
            following = next(upcoming, None)
        if stretch.role == "inherited":
            keep = not partial
        elif stretch.turn:
            keep = file.keeps(stretch.turn) and not (partial and stretch.role == "retelling")
        else:
            sets_up = stretch.role == "settings" and following and following.start == stretch.end
            keep = (
                all_kept or stretch.start < loose_until or bool(sets_up and file.keeps(following))
            )
        if keep:
            yield stretch.start, stretch.end


def _bare_header(header: Header) -> bytes:
    """Build a header without the folder, branch and remote, to replace an unconnected run's."""
    bare = Header(header.id, header.session_id, header.cli_version, source=header.source)
    return msgspec.json.encode({"type": "session_meta", "payload": bare}) + b"\n"


def _part(rollout: Rollout, spans: list[Span], first_line: bytes = b"") -> Part:
    def chunks() -> Iterator[bytes]:
        if first_line:
            yield first_line
        yield from rollouts.chunks(rollout.path, spans)

    size = len(first_line) + sum(end - start for start, end in spans)
    return Part(rollout.name, size, chunks, rollout.path)
