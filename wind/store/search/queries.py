"""Answers a search, and reads a turn, within what the caller may see."""

from collections.abc import Iterable
from typing import Any

from peewee import JOIN, fn

from wind.model.messages import Found, Hit, Item, Query, TurnText
from wind.search import ranking, snippets, terms
from wind.search.ranking import Ranked
from wind.store.access import LOCAL_PERSON, Caller, readable
from wind.store.database import Row, Store
from wind.store.schema import (
    notes,
    passages,
    projects,
    searching_turns,
    sessions,
    traces,
    users,
)
from wind.store.search import texts
from wind.store.search.lookup import Lookup
from wind.store.search.scope import Scope
from wind.util.errors import NotFound

TURN_PAGE_LENGTH = 16_000
OUTPUT_LENGTH = 1500
PASSAGES_TRIED = 20

_NO_TURN: Row = dict.fromkeys(("trace", "trace_id", "number", "record", "in_turn"))
_NO_TURN |= dict.fromkeys(("person", "harness", "models", "conversation_hash"), "")


def search(store: Store, caller: Caller, query: Query) -> Found:
    if not (words := terms.words(query.query)):
        return Found([])
    lookup = Lookup(store, Scope(store, caller, query), words)
    matches = lookup.matches(terms.phrase(query.query))
    best = ranking.best(matches, lookup, query.limit)
    details = _details(store, caller, best)
    hits = [
        _hit(store, one, row, is_reworded=matches.is_reworded)
        for one in best
        if (row := details.get(one.candidate.id))
    ]
    return Found(hits, loose=bool(hits) and all(hit.partial for hit in hits))


def turn_text(store: Store, trace_row: int, number: int, page: int) -> TurnText:
    """Return a page of a turn: prompts and answers whole, long tool text by its two ends."""
    which = (passages.trace_id == trace_row) & (passages.number == number)
    rows = store.rows(passages.select(passages.id).where(which).order_by(passages.id))
    if not rows:
        raise NotFound(f"that trace has no text for a turn {number}", hint="check the number")
    items: list[Item] = []
    start, end = (page - 1) * TURN_PAGE_LENGTH, page * TURN_PAGE_LENGTH
    for row in rows:
        for kind, text in texts.of(store, row["id"]):
            if end <= 0:
                return TurnText(items, more=True)
            if kind in ("command", "output") and len(text) > OUTPUT_LENGTH:
                text = f"{text[: OUTPUT_LENGTH // 2]}\n[…]\n{text[-OUTPUT_LENGTH // 2 :]}"
            if piece := text[max(start, 0) : end]:
                items.append((kind, piece))
            start, end = start - len(text), end - len(text)
    return TurnText(items, more=end < 0)


def _details(store: Store, caller: Caller, best: list[Ranked]) -> dict[int, Row]:
    """Fetch what the hits show, by their candidates' ids."""
    opened = {x.id: x.label.passage if x.label else x.id for x in (one.candidate for one in best)}
    named = ("id", "trace_id", "number", "time", "harness", "models", "branch", "person")
    other = passages.alias("others")
    same_turn = (other.trace_id == passages.trace_id) & (other.number == passages.number)
    query = (
        _in_session(caller, passages, *(getattr(passages, name) for name in named))
        .select_extend(passages.conversation_hash, traces.uid.alias("trace"))
        .select_extend(searching_turns.uid.alias("record"))
        .select_extend(other.select(fn.COUNT(other.id)).where(same_turn).alias("in_turn"))
        .join(traces, JOIN.LEFT_OUTER, on=traces.id == passages.trace_id)
        .join(searching_turns, JOIN.LEFT_OUTER, on=searching_turns.id == passages.record_id)
    )
    rows = {x["id"]: x for x in store.rows(query.where(passages.id.in_([*opened.values()])))}
    found = {one: rows[passage] for one, passage in opened.items() if passage in rows}
    for one in (ranked.candidate for ranked in best):
        if one.label and not one.label.passage:  # A note on a session with no conversation.
            its = (notes.session_id == one.session) & (notes.uid == one.label.note_id)
            query = _in_session(caller, notes, notes.time, sessions.title.alias("branch"))
            if row := store.row(query.where(its)):
                found[one.id] = _NO_TURN | row
    return found


def _in_session(caller: Caller, table: Any, *columns: Any) -> Any:
    """Select from `table`, with what a hit says of the row's owner and its session."""
    other = notes.alias("its_notes")
    its_notes = other.select(other.text).where(
        other.session_id == sessions.id, readable(caller, other)
    )
    return (
        table.select(
            *columns,
            users.email,
            sessions.uid.alias("session"),
            sessions.outcome,
            its_notes.order_by(other.time.desc()).limit(1).alias("note"),
            projects.name.alias("project"),
        )
        .join(sessions, on=sessions.id == table.session_id)
        .join(projects, on=projects.id == sessions.project_id)
        .join(users, on=users.id == table.owner_id)
    )


def _hit(store: Store, ranked: Ranked, row: Row, *, is_reworded: bool) -> Hit:
    (found_in, snippet), label = ranked.snippet, ranked.candidate.label
    items = texts.of(store, row["id"]) if label and label.passage else ranked.items
    conclusion = _conclusion(store, row, items)
    who = (row["person"] or "you") if row["email"] == LOCAL_PERSON.email else row["email"]
    return Hit(
        trace=row["trace"],
        turn=row["number"],
        snippet=snippet,
        found_in=found_in,
        conclusion=None if conclusion == snippet else conclusion,
        who=who[:200],
        time=row["time"],
        repository=row["project"][:200],
        branch=row["branch"][:200],
        harness=row["harness"][:200],
        model=row["models"].partition(" ")[0][:200],
        conversation=row["conversation_hash"],
        record=row["record"],
        outcome=row["outcome"],
        note=row["note"] and snippets.excerpt(row["note"], 0),
        score=ranked.score,
        partial=is_reworded or bool(ranked.missing),
        missing=ranked.missing,
        label=label.kind if label else None,
        session=row["session"],
    )


def _conclusion(store: Store, hit: Row, its_items: list[Item]) -> str | None:
    last_first: Iterable[list[Item]] = [its_items]
    if (hit["in_turn"] or 0) > 1:
        which = (passages.trace_id == hit["trace_id"]) & (passages.number == hit["number"])
        query = passages.select(passages.id).where(which).order_by(passages.id.desc())
        last_first = (texts.of(store, x["id"]) for x in store.rows(query.limit(PASSAGES_TRIED)))
    for items in last_first:
        for kind, text in reversed(items):
            if kind == "answer":
                return snippets.excerpt(text, 0)
    return None
