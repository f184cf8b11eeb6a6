"""Counts a trace whose project keeps no content. Its responses tell what a later capture adds."""

from collections.abc import Iterable, Iterator

import msgspec

from wind.agents import registry, totals
from wind.merge import documents
from wind.model import events, numbering, records
from wind.model.bundle import Bundle
from wind.model.records import Harness, Metadata, Provenance
from wind.store.attribution import trace_index
from wind.store.database import Row, Store
from wind.store.schema import passages, responses
from wind.store.search import index
from wind.util import log

Responses = dict[tuple[bool, str], events.Response]  # By whether a subagent got it, and by id.


def responses_of(bundle: Bundle) -> Responses:
    """Read a bundle's responses but for inherited ones, up to any damage in the transcript."""
    found: Responses = {}

    def read() -> None:
        for _, thread, event in numbering.numbered(_read(bundle)):
            if isinstance(event, events.Response) and not thread.inherited:
                found[thread.subagent is not None, event.id] = event

    log.best_effort("responses", read)
    return found


def totals_of(bundle: Bundle) -> totals.Totals | None:
    agent = registry.for_harness(bundle.trace.metadata.provenance.harness.name)
    return log.best_effort("totals", lambda: totals.add_up(agent.read(bundle))) if agent else None


def save(store: Store, trace: Row, answers: Responses, *, adding: bool) -> None:
    """Store the responses: beside the trace's others if `adding`, or else replacing its rows."""
    if not adding:
        index.remove(store, passages.trace_id == trace["id"])
        trace_index.remove(store, trace["id"])
    trace_index.add_responses(store, trace, answers)
    known = msgspec.json.decode(trace["document"], type=records.Trace).metadata.provenance
    trace_index.save_unread(store, trace["id"], known.unread)


def compare(store: Store, held: Row, bundle: Bundle) -> tuple[Responses, bool]:
    """Return the responses that only the bundle has, and whether it has all the stored ones."""
    rows = store.rows(responses.select(responses.key).where(responses.trace_id == held["id"]))
    stored = {row["key"] for row in rows}
    brought = responses_of(bundle)
    keys = {name: trace_index.response_key(held["harness"], one) for name, one in brought.items()}
    new = {name: brought[name] for name, key in keys.items() if key not in stored}
    return new, stored <= set(keys.values())


def added(held: records.Trace, bundle: Bundle, new: Responses) -> Metadata:
    """Join the metadata, with the held counts raised by those `new` responses and their turns."""
    ours, theirs = held.metadata, bundle.trace.metadata
    by_age = (theirs, ours) if documents.is_newer(bundle.trace, held) else (ours, theirs)
    merged = documents.joined(*by_age)
    counted = (
        log.best_effort("totals", lambda: _count(new, bundle, ours.ended_at)) or totals.Totals()
    )
    before, after, more = ours.provenance, merged.provenance, Provenance(1, Harness(""))
    counted.write_to(more, set(theirs.provenance.mcp_servers or ()))
    totals.copy_counts(after, before)
    totals.add_counts(after, more)
    if after.session:
        after.session.turns = ((before.session and before.session.turns) or 0) + counted.main.turns
    return merged


def _count(new: Responses, bundle: Bundle, counted_until: str | None) -> totals.Totals:
    counted = totals.add_up(_leading_to(new, _read(bundle), counted_until))
    counted.subagents.threads = _new_subagents(new, _read(bundle))
    return counted


def _read(bundle: Bundle) -> Iterable[events.Event]:
    agent = registry.for_harness(bundle.trace.metadata.provenance.harness.name)
    return agent.read(bundle) if agent else ()


def _leading_to(
    new: Responses, conversation: Iterable[events.Event], counted_until: str | None
) -> Iterator[events.Event]:
    """Yield each new response, after the prompt and the calls that came with it.

    A prompt that nothing answered is new if it came after `counted_until`.
    """
    thread = events.Thread()
    waiting: list[events.Event] = []
    for event in conversation:
        if isinstance(event, events.Prompt | events.Thread | events.Summary):
            if not (thread.subagent or thread.inherited):
                yield from (one for one in waiting if _is_prompt_after(one, counted_until))
            waiting = [event] if isinstance(event, events.Prompt) else []
        if isinstance(event, events.Thread):
            yield (thread := event)
        elif isinstance(event, events.ToolCall):
            waiting.append(event)
        elif isinstance(event, events.Response):
            if (thread.subagent is not None, event.id) in new and not thread.inherited:
                yield from [*waiting, event]
            waiting = []


def _new_subagents(new: Responses, conversation: Iterable[events.Event]) -> int:
    """Count the subagents whose first response is new."""
    is_new: dict[str, bool] = {}
    for _, thread, event in numbering.numbered(conversation):
        if thread.subagent and isinstance(event, events.Response):
            is_new.setdefault(thread.subagent, (True, event.id) in new)
    return sum(is_new.values())


def _is_prompt_after(event: events.Event, time: str | None) -> bool:
    if not isinstance(event, events.Prompt):
        return False
    return (records.utc(event.time) or "") > (records.utc(time) or "")
