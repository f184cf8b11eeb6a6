"""Finds the traces that quote a conversation: its forks, and those that searched or read it."""

from contextlib import suppress
from typing import Any

from peewee import chunked, fn

from wind.agents import registry
from wind.model import numbering
from wind.model.api import QuotingTrace
from wind.model.bundle import Bundle, Damaged
from wind.store import contents, turns
from wind.store import sessions as session_store
from wind.store import traces as trace_store
from wind.store.access import Caller, readable
from wind.store.database import Row, Store
from wind.store.mentions import Mentions, turn_keys
from wind.store.schema import (
    mentions,
    passages,
    searching_turns,
    sessions,
    traces,
    unscanned_traces,
    users,
)
from wind.store.search import index, texts
from wind.util import log

TURNS_COMPARED = 50  # A fork repeats its parent from the start.
ASKED_AT_ONCE = 5000

_is_unscanned = traces.id.in_(unscanned_traces.select(unscanned_traces.trace_id))


def find(store: Store, caller: Caller, reference: str) -> list[QuotingTrace]:
    """List the traces that quote a conversation and that the caller may read, newest first."""
    row = trace_store.find_conversation(store, caller, reference)
    owner, conversation = row["owner_id"], row["conversation_hash"]
    is_copy = (traces.owner_id == owner) & (traces.conversation_hash == conversation)
    copies = store.rows(_readable(caller, traces, traces.id, traces.uid).where(is_copy))
    its_turns = _readable(caller, searching_turns, searching_turns.uid)
    ids = [*copies, *store.rows(its_turns.where(turns.of_conversation(owner, conversation)))]
    names = {conversation, *_prefixes(ids), *_turn_keys(store, [copy["id"] for copy in copies])}

    others = _readable(caller, traces, traces.id).where(~is_copy)
    for one in store.rows(others.where(_is_unscanned | index.IS_UNINDEXED)):
        _scan(store, one["id"])
    columns = (traces.uid, traces.opening, traces.ended_at, users.email)
    listing = others.select_extend(*columns).join(users, on=users.id == traces.owner_id)
    found: dict[str, QuotingTrace] = {}
    for some in chunked(names, ASKED_AT_ONCE):
        quoting = mentions.select(mentions.trace_id).where(mentions.reference.in_(some))
        for x in store.rows(listing.where(traces.id.in_(quoting))):
            found[x["uid"]] = QuotingTrace(x["uid"], x["email"], x["opening"], x["ended_at"])
    return sorted(found.values(), key=lambda one: (one.ended_at, one.id), reverse=True)


def _readable(caller: Caller, table: Any, *columns: Any) -> Any:
    in_sessions = session_store.select(readable(caller, table), *columns)
    return in_sessions.join(table, on=table.session_id == sessions.id)


def _prefixes(rows: list[Row]) -> set[str]:
    shortest = session_store.SHORTEST_PREFIX
    return {row["uid"][:end] for row in rows for end in range(shortest, len(row["uid"]) + 1)}


def _turn_keys(store: Store, trace_rows: list[int]) -> set[str]:
    """Return the keys of these traces' first turns, to find forks that name no parent."""
    starts = (
        passages.select(fn.MIN(passages.id))
        .where(passages.trace_id.in_(trace_rows), passages.number <= TURNS_COMPARED)
        .group_by(passages.trace_id, passages.number)
    )
    return {
        key
        for row in store.rows(passages.select().where(passages.id.in_(starts)))
        for _, prompt in texts.of(store, row["id"])[:1]
        for key in turn_keys(row["turn_hash"], row["time"], prompt)
    }


def _scan(store: Store, trace_row: int) -> None:
    kept = traces.select().where(traces.id == trace_row, traces.retained)
    if row := store.row(kept):
        found = Mentions()
        with suppress(FileNotFoundError, Damaged), contents.opened(store, row) as bundle:
            log.best_effort("reading for mentions", lambda: _read(bundle, found))
        with store.writing(row["conversation_hash"]):
            if store.row(kept.where(traces.sha256 == row["sha256"])):  # Else it changed meanwhile.
                found.save(store, trace_row)


def _read(bundle: Bundle, found: Mentions) -> None:
    found.see_parents(bundle)
    agent = registry.for_harness(bundle.trace.metadata.provenance.harness.name)
    for _, thread, event in numbering.numbered(agent.read(bundle) if agent else ()):
        found.see(thread, event)
