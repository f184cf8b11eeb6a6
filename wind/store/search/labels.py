"""Finds words in titles and notes.

They are few and short, so they are read where they are kept. No index then has to follow a change
of title, or a note's deletion.
"""

import unicodedata
from typing import Any

from peewee import Value

from wind.search import english, terms
from wind.search.candidates import Label
from wind.search.terms import Word
from wind.store.database import Store
from wind.store.schema import notes, passages, sessions, traces
from wind.store.search import backend
from wind.store.search.scope import Scope

START_LENGTH = 5  # Of a word, to pass over most labels without stemming them.


class Labels:
    """The labels in scope that may have any of some words, by negative ids."""

    def __init__(self, store: Store, scope: Scope, words: list[Word]) -> None:
        starts = {_start(run) for word in words for run in word.spellings}
        likely = [x for x in _read(store, scope, starts) if _has_any(x.text, starts)]
        labels = _in_scope(store, scope, likely) if likely else []
        labels.sort(key=lambda x: (x.passage or 0, x.text, x.kind), reverse=True)
        self.by_id = {-n: label for n, label in enumerate(labels, 1)}
        self._stems = {x: _stemmed(terms.for_index(one.text)) for x, one in self.by_id.items()}

    def matching(self, word: Word) -> set[int]:
        if not self._stems:
            return set()
        runs = [_stemmed(" ".join(run)) for run in word.spellings]
        runs = [run.rstrip() for run in runs] if word.unfinished else runs
        return {x for run in runs for x, stems in self._stems.items() if run in stems}


def _start(run: list[str]) -> str:
    return english.root(terms.folded(max(run, key=len)))[:START_LENGTH]


def _stemmed(text: str) -> str:
    return f" {' '.join(terms.stems(text))} "


def _has_any(text: str, starts: set[str]) -> bool:
    return any(map(terms.folded(unicodedata.normalize("NFKC", text)).__contains__, starts))


def _read(store: Store, scope: Scope, starts: set[str]) -> list[Label]:
    def select(table: Any, kind: str, text: Any, trace: Any = None, uid: Any = None) -> Any:
        may_match = backend.of(store).may_hold(text, set(filter(str.isascii, starts)))
        query = table.select(Value(kind), text, sessions.id, trace, uid)
        if table is not sessions:
            query = query.join(sessions, on=sessions.id == table.session_id)
        return query.where(scope.organization, may_match)

    titles = select(sessions, "title", sessions.title)
    names = select(traces, "title", traces.name, traces.id).where(traces.name != sessions.title)
    noted = select(notes, "note", notes.text, uid=notes.uid).where(scope.readable_notes)
    return [Label(*row) for query in (titles, names, noted) for row in store.tuples(query)]


def _in_scope(store: Store, scope: Scope, labels: list[Label]) -> list[Label]:
    """Give each label its turn, and keep those that have one, and notes that need none."""
    among = backend.of(store).is_among(sessions.id, {label.session for label in labels})
    turns = passages.select(passages.id).where(passages.trace_id == traces.id, *scope.passages)
    ends = (turns.order_by(order).limit(1) for order in (passages.number, passages.number.desc()))
    query = traces.select(sessions.id, traces.id, *ends)
    query = query.join(sessions, on=sessions.id == traces.session_id).where(among)
    opens: dict[tuple[str, int, int | None], int] = {}
    for session, trace, first, last in store.tuples(query.order_by(traces.ended_at, traces.id)):
        if first:
            opens.setdefault(("title", session, None), first)
            opens["title", session, trace], opens["note", session, None] = first, last
    for label in labels:
        label.passage = opens.get((label.kind, label.session, label.trace))

    alone = set()
    if scope.notes_alone and any(label.note_id and not label.passage for label in labels):
        query = notes.select(sessions.id, notes.uid).where(among, *scope.notes_alone)
        alone = set(store.tuples(query.join(sessions, on=sessions.id == notes.session_id)))
    return [x for x in labels if x.passage or (x.session, x.note_id) in alone]
