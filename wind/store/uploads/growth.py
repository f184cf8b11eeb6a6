"""Works out what a segment adds to its trace's totals and index, from the trace's end alone.

The last section is read twice: as it was, and with the segment. The difference is what is new.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, partial

import msgspec

from wind.agents import registry, sections, totals
from wind.agents.sections import SECTION_BYTES, Section
from wind.agents.transcripts import Excerpt
from wind.merge import documents
from wind.model import events, numbering
from wind.model.bundle import Bundle, is_json_lines
from wind.model.numbering import Numbered
from wind.model.records import Harness, Metadata, Provenance, Shape, Trace
from wind.search import passages
from wind.store import titles, trace_rows, trace_sections
from wind.store.attribution import trace_index
from wind.store.attribution.trace_index import TraceIndexer
from wind.store.database import Row, Store
from wind.store.schema import responses
from wind.store.search import index
from wind.store.uploads.counts import Responses

MAX_BYTES = 16_000_000  # All that is read is held in memory, and indexed in one transaction.
MAX_RESPONSES = 10_000


@dataclass
class Growth:
    columns: Row
    indexer: TraceIndexer
    passages: list[index.Prepared]
    sections: list[Section]
    added: Responses
    replaced: list[int]  # The keys of responses that went on in the segment.
    is_redescribed: bool

    def save(self, store: Store, trace: Row) -> None:
        if self.replaced:
            its = (responses.trace_id == trace["id"]) & responses.key.in_(self.replaced)
            store.run(responses.delete().where(its))
        trace_index.add_responses(store, trace, self.added)
        index.add_passages(store, trace, self.passages)
        self.indexer.save_more(store, trace, is_redescribed=self.is_redescribed)
        trace_sections.add(store, trace["id"], self.sections)


def read(store: Store, held: Row, bundle: Bundle, before: dict[str, int]) -> Growth | None:
    """Read what `bundle` has beyond the sizes `before`. Return None if it must be read whole."""
    agent = registry.for_harness(held["harness"])
    is_current = (held["indexed"], held["reader_version"]) == (index.DONE, registry.READER_VERSION)
    if not (agent and is_current and held["opening"]):
        return None
    latest = trace_sections.last(store, held["id"], 2)
    start = _start(latest, before) if latest else sections.first(agent, bundle)
    grown = [x for x, size in bundle.sizes.items() if is_json_lines(x) and size != before.get(x)]
    if not start or sum(bundle.sizes[x] for x in {start.file, *grown}) - start.offset > MAX_BYTES:
        return None
    beside = [*grown, *sections.outputs(bundle)]
    now = _in_memory(sections.excerpt(agent, bundle, start, beside))
    if grown not in ([], [start.file]) and agent.lines.main_file(now) != start.file:
        return None
    old, new = (
        list(numbering.numbered(agent.read(one), start.earlier_turns))
        for one in (_as_it_was(now, bundle, before), now)
    )
    was = totals.add_up(event for _, _, event in old)
    fresh = _beyond(old, new)
    if fresh is None or start.earlier_turns + was.main.turns != held["turns"]:
        return None

    indexer = TraceIndexer(bundle, partial(trace_index.earlier_lines, store, held["id"]))
    found = list(
        passages.of(indexer.tap(_without_needless_context(new, fresh), fresh.__contains__))
    )
    changes = _changed_responses(store, held, was, indexer.responses)
    if changes is None or indexer.counted is None:
        return None
    earlier = msgspec.json.decode(held["document"], type=Trace).metadata
    metadata = _recounted(bundle.trace.metadata, earlier, was, indexer.counted)
    document = msgspec.json.encode(documents.with_metadata(bundle.document, metadata))
    name = titles.tidy(indexer.counted.summary.title or "") or held["name"]
    described = ((one.commits, one.provenance.unread) for one in (earlier, metadata))
    return Growth(
        trace_rows.counts_in(document) | {"name": name},
        indexer,
        index.prepare(store, found),
        trace_sections.find(agent, bundle, latest[0] if latest else start, indexer.turns),
        *changes,
        is_redescribed=next(described) != next(described),
    )


def _start(latest: list[Section], before: dict[str, int]) -> Section:
    """Choose where to read from: early enough that a line which is only copied is known as such."""
    last, previous, *_ = [*latest, Section(latest[0].file)]
    is_short = before[last.file] - last.offset < SECTION_BYTES // 2
    return previous if is_short and last.offset - previous.offset < 2 * SECTION_BYTES else last


def _in_memory(excerpt: Excerpt) -> Excerpt:
    kept = cache(lambda name: list(excerpt.chunks(name)))
    return Excerpt(
        {x: partial(kept if is_json_lines(x) else excerpt.chunks, x) for x in excerpt.names()}
    )


def _as_it_was(now: Excerpt, bundle: Bundle, before: dict[str, int]) -> Excerpt:
    def chunks(name: str) -> Iterable[bytes]:
        gained = bundle.sizes[name] - before[name]
        return [b"".join(now.chunks(name))[:-gained]] if gained else now.chunks(name)

    return Excerpt({name: partial(chunks, name) for name in now.names() if name in before})


def _beyond(old: list[Numbered], new: list[Numbered]) -> set[int] | None:
    """Find the places in `new` of the events that `old` lacks; None if it has not just gained."""
    earlier = defaultdict(list)
    for turn, thread, event in reversed(old):
        if not isinstance(event, events.Unread | events.Summary):
            earlier[thread.subagent, thread.inherited].append((turn, type(event)))
    fresh, calls = set(), set()
    for place, (turn, thread, event) in enumerate(new):
        if isinstance(event, events.Unread | events.Summary):
            continue
        if isinstance(event, events.ToolCall):
            calls.add(event.id)
        if expected := earlier[thread.subagent, thread.inherited]:
            if expected.pop() != (turn, type(event)):
                return None
        elif thread.inherited or (thread.subagent and thread.launched_by not in calls):
            return None  # Its turn is not among these.
        else:
            fresh.add(place)
    return None if any(earlier.values()) else fresh


def _without_needless_context(new: list[Numbered], fresh: set[int]) -> list[Numbered]:
    """Blank the earlier results, which are slow to decode, unless something new could copy them."""
    if any(isinstance(new[place][2], events.ToolCall) for place in fresh):
        return new
    return [
        (turn, thread, msgspec.structs.replace(event, text=str))
        if place not in fresh and isinstance(event, events.ToolResult)
        else (turn, thread, event)
        for place, (turn, thread, event) in enumerate(new)
    ]


def _changed_responses(
    store: Store, held: Row, was: totals.Totals, now: Responses
) -> tuple[Responses, list[int]] | None:
    """Return the responses to add and the keys to remove; None if one repeats an earlier one."""
    key = partial(trace_index.response_key, held["harness"])
    tallies = {False: was.main, True: was.subagents}
    earlier = {(by, name): one for by in tallies for name, one in tallies[by].responses.items()}
    added = {name: one for name, one in now.items() if earlier.get(name) != one}
    replaced = [key(earlier[name]) for name in added if name in earlier]
    unseen = [key(one) for name, one in added.items() if name not in earlier]
    repeats = responses.select(responses.key).where(
        responses.trace_id + 0 == held["id"], responses.key.in_(unseen)
    )
    return None if len(added) > MAX_RESPONSES or store.row(repeats) else (added, replaced)


def _recounted(
    sent: Metadata, earlier: Metadata, was: totals.Totals, now: totals.Totals
) -> Metadata:
    metadata = msgspec.convert(msgspec.to_builtins(sent), Metadata)
    known = metadata.provenance
    servers = set(known.mcp_servers or ())
    totals.copy_counts(known, earlier.provenance)
    for counted, sign in ((now, 1), (was, -1)):
        counted.write_to(counts := Provenance(1, Harness("")), servers)
        totals.add_counts(known, counts, sign)
    known.session = known.session or Shape()
    known.session.turns = documents.turns(earlier) + now.main.turns - was.main.turns
    return metadata
