"""Answers a search, and reads a turn, within what the caller may see."""

from collections import Counter
from typing import Any

from peewee import JOIN

from wind.model.messages import Filters, Found, Hit, Item, Query, TurnText
from wind.search import snippets, terms
from wind.search.terms import Word
from wind.store import filtering
from wind.store.access import LOCAL_PERSON, Caller, readable
from wind.store.database import Row, Store
from wind.store.schema import (
    notes,
    passage_texts,
    passages,
    projects,
    searching_turns,
    sessions,
    traces,
    users,
)
from wind.store.search import backend, index, texts
from wind.store.search.fulltext import Match
from wind.util.errors import NotFound

LOOSE_FROM_WORDS = 4
LOOSE_SHARE = 0.7
TURN_PAGE_LENGTH = 16_000
OUTPUT_LENGTH = 1500
PASSAGES_TRIED = 20


def search(store: Store, caller: Caller, query: Query) -> Found:
    typed = terms.words(query.query)
    words = terms.telling(typed)
    if not words:
        return Found([])
    permitted = _permitted(store, caller, query)

    def ranked(match: Match, *conditions: Any) -> list[Row]:
        rows = backend.of(store).matching(
            store, match, [*permitted, *conditions], alone=caller == LOCAL_PERSON
        )
        return sorted(rows, key=lambda row: row["rank"])

    # What was asked or concluded comes before what a tool printed, and a phrase before its words.
    forms = [Match(typed, "phrase")] if len(typed) > 1 else []
    forms.append(Match(words, "every"))
    best: dict[object, Row] = {}
    for match in [*(Match(x.words, x.need, in_prose=True) for x in forms), *forms]:
        if len(best) < query.limit:
            _keep_one_a_turn(best, ranked(match))
    if not best:
        _keep_one_a_turn(best, ranked(Match(words, "every", unfinished=True)))
    loose = not best and len(words) >= LOOSE_FROM_WORDS
    if loose:  # A pasted error has paths and numbers that nobody else's had.
        rows = ranked(Match(words, "any"))[:200]
        among = (passages.id + 0).in_([row["id"] for row in rows])
        matched = Counter(r["id"] for word in words for r in ranked(Match([word], "every"), among))
        enough = [row for row in rows if matched[row["id"]] >= LOOSE_SHARE * len(words)]
        _keep_one_a_turn(best, sorted(enough, key=lambda row: -matched[row["id"]]))
    chosen = [row["id"] for row in best.values()][: query.limit]
    details = {row["id"]: row for row in _details(store, caller, chosen)}
    found = [_hit(store, details[passage], words) for passage in chosen if passage in details]
    return Found(found, loose=loose and bool(found))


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


def _keep_one_a_turn(best: dict[object, Row], rows: list[Row]) -> None:
    for row in rows:
        best.setdefault((row["trace_id"], row["number"]) if row["trace_id"] else row["id"], row)


def _permitted(store: Store, caller: Caller, query: Query) -> list[Any]:
    conditions = [readable(caller, passages), *_conditions(store, caller, query.filters)]
    if query.call:  # Leave out the turn that is searching.
        own = index.same_turn(
            {
                "owner_id": caller.id,
                "conversation_hash": query.call.session_id,
                "turn_hash": query.call.turn_id,
            }
        )
        conditions.append(passages.turn_hash.is_null() | ~own)
    return conditions


def _conditions(store: Store, caller: Caller, filters: Filters) -> list[Any]:
    conditions = filtering.conditions(store, caller, filters, passages, passages.models)
    if filters.since:
        conditions.append(passages.time >= filters.since)
    if filters.until:
        conditions.append(passages.time < filters.until)
    return conditions


def _details(store: Store, caller: Caller, chosen: list[int]) -> list[Row]:
    its_notes = notes.select(notes.text).where(
        notes.session_id == sessions.id, readable(caller, notes)
    )
    named = (
        "id",
        "trace_id",
        "number",
        "time",
        "harness",
        "models",
        "branch",
        "person",
        "conversation_hash",
    )
    return store.rows(
        passages.select(
            *(getattr(passages, name) for name in named),
            traces.uid.alias("trace"),
            searching_turns.uid.alias("record"),
            users.email,
            sessions.outcome,
            its_notes.order_by(notes.time.desc()).limit(1).alias("note"),
            projects.name.alias("project"),
            passage_texts.packed,
        )
        .join(passage_texts, on=passage_texts.id == passages.id)
        .join(sessions, on=sessions.id == passages.session_id)
        .join(projects, on=projects.id == sessions.project_id)
        .join(users, on=users.id == passages.owner_id)
        .join(traces, JOIN.LEFT_OUTER, on=traces.id == passages.trace_id)
        .join(searching_turns, JOIN.LEFT_OUTER, on=searching_turns.id == passages.record_id)
        .where(passages.id.in_(chosen))
    )


def _hit(store: Store, row: Row, words: list[Word]) -> Hit:
    items = texts.unpacked(row["packed"])
    found_in, snippet = snippets.best(items, words)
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
    )


def _conclusion(store: Store, hit: Row, its_items: list[Item]) -> str | None:
    which = (passages.trace_id == hit["trace_id"]) & (passages.number == hit["number"])
    newest_first = passages.select(passages.id).where(which).order_by(passages.id.desc())
    rows = store.rows(newest_first.limit(PASSAGES_TRIED)) if hit["trace_id"] else []
    for items in (texts.of(store, row["id"]) for row in rows) if rows[1:] else [its_items]:
        for kind, text in reversed(items):
            if kind == "answer":
                return snippets.excerpt(text, 0)
    return None
