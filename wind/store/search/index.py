"""Keeps the index equal to what the traces and the turn records say."""

import os
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from peewee import fn

from wind.agents import registry
from wind.model import messages, records
from wind.model.messages import Item
from wind.store.database import Row, Store
from wind.store.prepared import prepared
from wind.store.schema import passage_texts, passages, traces
from wind.store.search import backend, fulltext, texts
from wind.util import errors, log

if TYPE_CHECKING:
    from wind.model.bundle import Bundle
    from wind.model.numbering import Numbered
    from wind.search.passages import Passage

BATCH_LENGTH = 4_000_000  # Characters in one transaction, so that other writers get their turn.
BATCH_PASSAGES = 5000
# What `traces.indexed` holds, if it is neither empty nor the claim of a process at work.
DONE = "done"
NO_READER = "no reader"  # This wind does not know the trace's agent.

# With a bare `retained`, SQLite would scan the index of all retained traces.
IS_UNINDEXED = (
    (traces.indexed != DONE) & (traces.indexed != NO_READER) & traces.retained.in_([True])
)


Prepared = tuple["Passage", bytes, fulltext.Columns]


def is_outdated() -> Any:
    """Build the condition for a trace that today's readers have not read, and still could."""
    return traces.retained & (traces.reader_version < registry.READER_VERSION)


def add_trace(store: Store, trace_row: int, bundle: "Bundle") -> None:
    """Replace all that is derived from the trace's transcript, setting `indexed` to DONE last.

    Passages are replaced turn by turn, so the trace stays searchable, also after a crash.
    """
    from wind.model import numbering
    from wind.store import titles, trace_rows, trace_sections
    from wind.store.attribution.trace_index import TraceIndexer

    scope = messages.hashed(bundle.trace.conversation)
    claiming = partial(_claiming, trace_row, bundle.trace.revision)
    if not (agent := registry.for_harness(bundle.trace.metadata.provenance.harness.name)):
        with store.writing(scope):
            if store.run(claiming(NO_READER, None)):
                store.update(traces, trace_row, {"reader_version": 0})
        return
    claim = os.urandom(8).hex()  # A later indexer of the same trace takes over from this one.
    trace = None
    indexer = TraceIndexer(bundle)
    for batch, is_last in _batches(indexer.tap(numbering.numbered(agent.read(bundle)))):
        ready = prepare(store, batch)
        if is_last:
            changes = trace_rows.derived(bundle, indexer.counted) | {"indexed": DONE}
            found = trace_sections.find(agent, bundle, None, indexer.turns)
        with store.writing(scope):
            if not store.run(claiming(claim, claim if trace else None)):
                return
            if trace is None:
                [trace] = store.rows(_trace(trace_row))
                [[last_old]] = store.tuples(_last_passage(trace_row))
            if last_old:
                # With a bare id, the query planner would scan by id and not by trace.
                old = (passages.trace_id == trace_row) & (passages.id + 0 <= last_old)
                numbers = list({passage.turn.number for passage in batch})
                remove(store, old if is_last else old & passages.number.in_(numbers))
            add_passages(store, trace, ready)
            if is_last:
                store.update(traces, trace_row, changes)
                indexer.save(store, trace | changes)
                trace_sections.add(store, trace_row, found)
                titles.give_to_session(store, trace | changes, bundle.trace, bundle.session)


@prepared
def _claiming(trace_row: int, revision: int, claim: str, held: str | None) -> Any:
    """Claim a trace if it has that revision, and still has the claim `held` if there is one."""
    its = (traces.id == trace_row) & (traces.revision == revision) & traces.retained
    which = its if held is None else its & (traces.indexed == held)
    return traces.update(indexed=claim).where(which)


@prepared
def _trace(trace_row: int) -> Any:
    return traces.select().where(traces.id == trace_row)


@prepared
def _last_passage(trace_row: int) -> Any:
    return passages.select(fn.MAX(passages.id + 0)).where(passages.trace_id == trace_row)


@prepared
def _turns_with_records(conversation_hash: str) -> Any:
    its = passages.conversation_hash == conversation_hash
    return passages.select(passages.turn_hash).where(passages.record_id.is_null(False), its)


def prepare(store: Store, batch: list["Passage"]) -> list[Prepared]:
    """Do the slow part of adding passages, so that it is outside the transaction."""
    return [(one, texts.packed(one.items), backend.of(store).columns(one.items)) for one in batch]


def add_passages(store: Store, trace: Row, ready: list[Prepared]) -> None:
    with_record = {x for [x] in store.tuples(_turns_with_records(trace["conversation_hash"]))}
    for passage, packed, content in ready:
        row = _row(trace, passage)
        if row["turn_hash"] in with_record:  # The turn itself now stands in for its record.
            remove(store, same_turn(row) & passages.trace_id.is_null())
        _insert(store, row, packed, content)


def add(store: Store, row: Row, items: list[Item]) -> None:
    _insert(
        store, row | texts.lengths(items), texts.packed(items), backend.of(store).columns(items)
    )


def remove(store: Store, which: Any) -> None:
    for row in store.rows(passages.select(passages.id).where(which)):
        backend.of(store).remove(store, row["id"])
        store.run(passage_texts.delete().where(passage_texts.id == row["id"]))
        store.run(passages.delete().where(passages.id == row["id"]))


def clear(store: Store) -> None:
    backend.of(store).clear(store)
    store.run(passage_texts.delete())
    store.run(passages.delete())
    store.run(traces.update(indexed="").where(traces.retained))


def same_turn(row: Row) -> Any:
    names = ("owner_id", "conversation_hash", "turn_hash")
    owner, conversation, turn = (getattr(passages, name) == row[name] for name in names)
    return owner & conversation & turn


def _insert(store: Store, row: Row, packed: bytes, content: fulltext.Columns) -> None:
    passage = store.insert(passages, row)
    store.insert(passage_texts, {"id": passage, "packed": packed})
    backend.of(store).add(store, passage, content)


def _row(trace: Row, passage: "Passage") -> Row:
    from wind.store import findings

    turn = passage.turn
    copied = ("session_id", "owner_id", "harness", "conversation_hash", "branch", "person")
    return {
        **{name: trace[name] for name in copied},
        "trace_id": trace["id"],
        "number": turn.number,
        "turn_hash": messages.hashed(turn.id) if turn.id else None,
        "time": records.utc(turn.time) or trace["ended_at"],
        "models": " ".join(turn.models),
        "markers": findings.markers_in(passage.items),
        **texts.lengths(passage.items),
    }


def _batches(conversation: Iterator["Numbered"]) -> Iterator[tuple[list["Passage"], bool]]:
    """Yield the passages in batches, each with whether it is the last."""
    from wind.model.bundle import Damaged
    from wind.search.passages import of

    batch: list[Passage] = []
    length = 0
    try:
        for passage in of(conversation):
            batch.append(passage)
            length += passage.length
            if length > BATCH_LENGTH or len(batch) == BATCH_PASSAGES:
                yield batch, False
                batch, length = [], 0
    except (OSError, MemoryError, Damaged):  # No fault of the transcript, so the old index stays.
        raise
    except Exception as error:  # A transcript that stops making sense is searchable up to there.
        log.write(f"skipped reading for the index: {errors.signature(error)}")
    yield batch, True
