"""Finds words in titles and notes.

They are few and short, so they are read where they are kept. No index then has to follow a change
of title, or a note's deletion.
"""

from collections.abc import Iterator
from typing import Any

from peewee import JOIN, NodeList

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
        found = _read(store, scope, set(filter(str.isascii, starts)))
        likely = [
            (label, text)
            for label in found
            if any(map((text := terms.folded(terms.for_index(label.text))).__contains__, starts))
        ]
        likely.sort(key=lambda x: (x[0].passage or 0, x[0].text, x[0].kind), reverse=True)
        self.by_id = {-n: label for n, (label, _) in enumerate(likely, 1)}
        self._stems = {-n: _stemmed(text) for n, (_, text) in enumerate(likely, 1)}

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


def _read(store: Store, scope: Scope, starts: set[str]) -> Iterator[Label]:
    def may_match(column: Any) -> Any:
        return backend.of(store).may_hold(column, starts)

    its = traces.alias("its_traces")
    turns = (
        its.select(passages.id)
        .join(passages, JOIN.CROSS)  # CROSS keeps SQLite from starting at the passages.
        .where(its.session_id == sessions.id, passages.trace_id == its.id, *scope.passages)
        .limit(1)
    )
    first = turns.order_by(its.id, passages.number)
    last = turns.order_by(its.id.desc(), passages.number.desc())

    titled = sessions.select(sessions.title, sessions.id, first).where(may_match(sessions.title))
    for title, session, passage in store.tuples(titled):
        if passage:
            yield Label("title", title, session, None, passage)

    named = (
        traces.select(traces.name, sessions.id, traces.id, first.where(its.id == traces.id))
        .join(sessions, on=sessions.id == traces.session_id)
        .where(may_match(traces.name), traces.name != sessions.title)
    )
    for name, session, trace, passage in store.tuples(named):
        if passage:
            yield Label("title", name, session, trace, passage)

    stands_alone = NodeList(scope.notes_alone, " AND ", parens=True) if scope.notes_alone else False
    noted = (
        notes.select(notes.text, sessions.id, notes.uid, last, stands_alone)
        .join(sessions, on=sessions.id == notes.session_id)
        .where(may_match(notes.text), scope.readable_notes)
    )
    for text, session, uid, passage, alone in store.tuples(noted):
        if passage or alone:
            yield Label("note", text, session, None, passage, uid)
