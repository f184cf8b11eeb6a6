"""Looks a query's words up, and keeps the matches that are in the search's scope."""

from typing import Any

from msgspec.structs import replace
from peewee import JOIN, NodeList

from wind.model.messages import Item
from wind.search import english, terms
from wind.search.candidates import Candidate, Matches, Posting
from wind.search.terms import Word
from wind.store.database import Store
from wind.store.schema import passages, sessions
from wind.store.search import backend, texts
from wind.store.search.labels import Labels
from wind.store.search.scope import Scope

# The shortest word that is tried as the start of longer ones: by itself, and among others.
SHORTEST_START_ALONE = 3
SHORTEST_START = 5


class Lookup:
    """One search's reading of the store."""

    def __init__(self, store: Store, scope: Scope, words: list[Word]) -> None:
        self._store, self._scope, self._index = store, scope, backend.of(store)
        self._words = words
        parts = [part for word in words for part in terms.parts(word)]
        self._labels = Labels(store, scope, [*words, *parts])
        self._candidates: dict[int, Candidate] = {}
        names = ["id", "session_id", "trace_id", "number", "prose_length", "tool_length"]
        names += ["time"] * any(word.typed in english.MONTHS for word in words)
        self._columns = [getattr(passages, name) for name in names]

    def matches(self, phrase: Word) -> Matches:
        postings = self._postings(self._words)
        exact = set.intersection(*(posting.anywhere for posting in postings))
        if exact and [phrase.spellings] != [word.spellings for word in self._words]:
            exact &= self._matching(phrase)
        final: dict[str, Posting] = {}
        for posting in postings:
            for one in [posting] if posting.anywhere else self._something_like(posting):
                final.setdefault(one.word.typed, one)
        is_reworded = [one.word for one in final.values()] != self._words
        chosen = list(final.values())[: terms.MAX_WORDS]
        return Matches(chosen, self._candidates, phrase, exact, self._count(), is_reworded)

    def texts(self, passages: list[int]) -> dict[int, list[Item]]:
        return texts.of_each(self._store, passages)

    def beside(self, candidates: list[Candidate]) -> list[Candidate]:
        turns = [
            (passages.trace_id == one.trace) & passages.number.in_([one.turn - 1, one.turn + 1])
            for one in candidates
            if one.turn and not one.label
        ]
        query = self._select(*self._columns).where(NodeList(turns, " OR ", parens=True))
        rows = self._store.tuples(query) if turns else []
        return [Candidate(*row) for row in rows if row[0] not in self._candidates]

    def _matching(self, word: Word) -> set[int]:
        return self._index.matching(self._store, word) | self._labels.matching(word)

    def _postings(self, words: list[Word]) -> list[Posting]:
        found = [self._matching(word) for word in words]
        self._add(set().union(*found).difference(self._candidates))
        postings = [
            Posting(word, ids & self._candidates.keys(), set())
            for word, ids in zip(words, found, strict=True)
        ]
        for one in postings:
            if one.anywhere:
                said = self._index.matching(self._store, one.word, in_prose=True)
                one.in_prose = one.anywhere & (said | self._labels.by_id.keys())
        return postings

    def _something_like(self, absent: Posting) -> list[Posting]:
        """Try a word that is found nowhere as the start of longer ones, or else by its parts."""
        word = absent.word
        if len(word.typed) >= (SHORTEST_START if self._words[1:] else SHORTEST_START_ALONE):
            [longer] = self._postings([replace(word, unfinished=True)])
            if longer.anywhere:
                return [longer]
        return self._postings(terms.parts(word)) or [absent]

    def _count(self) -> int:
        """Count the passages in scope, as far as it takes to tell that the matches are rare."""
        most = 1000 + 4 * len(self._candidates)
        counted = self._store.count(self._select(passages.id).limit(most))
        return max(counted, len(self._candidates))

    def _add(self, ids: set[int]) -> None:
        """Make candidates of those that are in scope. A label stands at the turn it opens."""
        if not ids:
            return
        labels = {x: label for x, label in self._labels.by_id.items() if x in ids}
        wanted = ids | {label.passage for label in labels.values() if label.passage}
        query = self._select(*self._columns).where(self._index.is_among(passages.id, wanted))
        rows = {row[0]: row for row in self._store.tuples(query)}
        self._candidates |= {x: Candidate(*row) for x, row in rows.items() if x in ids}
        for x, label in labels.items():
            trace, turn = rows[label.passage][2:4] if label.passage in rows else (None, None)
            self._candidates[x] = Candidate(x, label.session, trace, turn, 0, 0, label=label)

    def _select(self, *columns: Any) -> Any:
        return (
            passages.select(*columns)
            .join(sessions, JOIN.CROSS)  # CROSS keeps SQLite from starting at the sessions.
            .where(sessions.id == passages.session_id, *self._scope.passages)
        )
