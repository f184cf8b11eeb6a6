"""Keeps the index equal to what the traces and the turn records say."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from wind.model import messages, records
from wind.model.messages import Item
from wind.store.database import Row, Store
from wind.store.schema import passage_texts, passages, traces
from wind.store.search import backend, fulltext, texts
from wind.util import log

if TYPE_CHECKING:
    from wind.model.bundle import Bundle
    from wind.search.passages import Passage
    from wind.store.attribution.trace_index import TraceIndexer

BATCH_LENGTH = 4_000_000  # Characters in one transaction, so that other writers get their turn.
DONE = "done"


def add_trace(store: Store, trace_row: int, bundle: "Bundle") -> None:
    """Replace the trace's passages and attribution rows, setting `indexed` to DONE last."""
    from wind.store.attribution.trace_index import TraceIndexer

    claim = os.urandom(8).hex()  # A later indexer of the same trace takes over from this one.
    this_revision = (traces.id == trace_row) & (traces.revision == bundle.trace.revision)
    trace = None
    indexer, columns = TraceIndexer(bundle), backend.of(store).columns
    retained = store.row(traces.select(traces.id).where(this_revision, traces.retained))
    for batch, is_last in _batches(bundle, indexer, with_text=retained is not None):
        prepared = [(one, texts.packed(one.items), columns(one.items)) for one in batch]
        with store.writing(messages.hashed(bundle.trace.conversation)):
            ours = this_revision & (traces.indexed == claim) if trace else this_revision
            if not store.run(traces.update(indexed=DONE if is_last else claim).where(ours)):
                return
            if trace is None:
                trace = store.rows(traces.select().where(traces.id == trace_row))[0]
                remove(store, passages.trace_id == trace_row)
            reported = passages.select(passages.turn_hash).where(
                passages.record_id.is_null(False),
                passages.conversation_hash == trace["conversation_hash"],
            )
            with_record = {row["turn_hash"] for row in store.rows(reported)}
            for passage, packed, content in prepared if trace["retained"] else ():
                row = _row(trace, passage)
                if row["turn_hash"] in with_record:  # The turn itself now stands in for its record.
                    remove(store, same_turn(row) & passages.trace_id.is_null())
                _insert(store, row, packed, content)
            if is_last:
                indexer.save(store, trace)


def add(store: Store, row: Row, items: list[Item]) -> None:
    _insert(store, row, texts.packed(items), backend.of(store).columns(items))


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
    turn = passage.turn
    copied = ("session_id", "owner_id", "harness", "conversation_hash", "branch", "person")
    return {
        **{name: trace[name] for name in copied},
        "trace_id": trace["id"],
        "number": turn.number,
        "turn_hash": messages.hashed(turn.id) if turn.id else None,
        "time": records.utc(turn.time) or trace["ended_at"],
        "models": " ".join(turn.models),
    }


def _batches(
    bundle: "Bundle", indexer: "TraceIndexer", *, with_text: bool
) -> Iterator[tuple[list["Passage"], bool]]:
    from wind.agents import registry
    from wind.model.events import Response, Thread
    from wind.search.passages import of

    agent = registry.for_harness(bundle.trace.metadata.provenance.harness.name)
    read = agent.read(bundle) if agent else ()
    found = of(indexer.tap(x for x in read if with_text or isinstance(x, (Thread, Response))))
    batch: list[Passage] = []
    length = 0
    # A transcript that stops making sense is searchable up to there.
    while passage := log.best_effort("reading for the index", lambda: next(found, None)):
        batch.append(passage)
        length += passage.length
        if length > BATCH_LENGTH:
            yield batch, False
            batch, length = [], 0
    yield batch, True
