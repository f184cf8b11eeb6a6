"""Looks a query's words up, and keeps the matches that are in the search's scope."""

from typing import Any

from msgspec.structs import replace
from peewee import JOIN

from wind.search import english, terms
from wind.search.candidates import Candidate, Matches, Posting
from wind.search.terms import Word
from wind.store.database import Store
from wind.store.schema import passages, sessions
from wind.store.search import backend
from wind.store.search.labels import Labels
from wind.store.search.scope import Scope

# The shortest word that is tried as the start of longer ones: by itself, and among others.
SHORTEST_START_ALONE = 3
SHORTEST_START = 5


def find(store: Store, scope: Scope, words: list[Word], phrase: Word) -> Matches:
    finder = _Finder(store, scope, words)
    postings = finder.postings(words)
    exact = set.intersection(*(posting.anywhere for posting in postings))
    if exact and [phrase.spellings] != [word.spellings for word in words]:
        exact &= finder.matching(phrase)

    shortest = SHORTEST_START if words[1:] else SHORTEST_START_ALONE
    final: dict[str, Posting] = {}
    for posting in postings:
        tried = [posting] if posting.anywhere else _something_like(finder, posting, shortest)
        final |= {one.word.typed: one for one in tried if one.word.typed not in final}
    is_reworded = [one.word for one in final.values()] != words
    chosen = list(final.values())[: terms.MAX_WORDS]
    return Matches(chosen, finder.candidates, phrase, exact, finder.count(), is_reworded)


def _something_like(finder: "_Finder", absent: Posting, shortest: int) -> list[Posting]:
    """Look for a word that is found nowhere as the start of longer ones, or else by its parts."""
    word = absent.word
    if len(word.typed) >= shortest:
        [longer] = finder.postings([replace(word, unfinished=True)])
        if longer.anywhere:
            return [longer]
    return finder.postings(terms.parts(word)) or [absent]


class _Finder:
    def __init__(self, store: Store, scope: Scope, words: list[Word]) -> None:
        self._store, self._scope, self._index = store, scope, backend.of(store)
        parts = [part for word in words for part in terms.parts(word)]
        self._labels = Labels(store, scope, [*words, *parts])
        self._names_month = any(word.typed in english.MONTHS for word in words)
        self.candidates: dict[int, Candidate] = {}

    def matching(self, word: Word) -> set[int]:
        return self._index.matching(self._store, word) | self._labels.matching(word)

    def postings(self, words: list[Word]) -> list[Posting]:
        found = [self.matching(word) for word in words]
        self._add(set().union(*found).difference(self.candidates))
        postings = [
            Posting(word, ids & self.candidates.keys(), set())
            for word, ids in zip(words, found, strict=True)
        ]
        for one in postings:
            if one.anywhere:
                said = self._index.matching(self._store, one.word, in_prose=True)
                one.in_prose = one.anywhere & (said | self._labels.by_id.keys())
        return postings

    def count(self) -> int:
        """Count the passages in scope, as far as it takes to tell that the matches are rare."""
        most = 1000 + 4 * len(self.candidates)
        counted = self._store.count(self._select(passages.id).limit(most))
        return max(counted, len(self.candidates))

    def _add(self, ids: set[int]) -> None:
        """Make candidates of those that are in scope. A label stands at the turn it opens."""
        if not ids:
            return
        labels = {x: label for x, label in self._labels.by_id.items() if x in ids}
        wanted = ids | {label.passage for label in labels.values() if label.passage}
        names = ["id", "session_id", "trace_id", "number", "prose_length", "tool_length"]
        columns = (getattr(passages, name) for name in names + ["time"] * self._names_month)
        query = self._select(*columns).where(self._index.is_among(passages.id, wanted))
        rows = {row[0]: row for row in self._store.tuples(query)}
        self.candidates |= {x: Candidate(*row) for x, row in rows.items() if x in ids}
        for x, label in labels.items():
            trace, turn = rows[label.passage][2:4] if label.passage in rows else (None, None)
            length = len(label.text)
            self.candidates[x] = Candidate(x, label.session, trace, turn, length, 0, label=label)

    def _select(self, *columns: Any) -> Any:
        return (
            passages.select(*columns)
            .join(sessions, JOIN.CROSS)  # CROSS keeps SQLite from starting at the sessions.
            .where(sessions.id == passages.session_id, *self._scope.passages)
        )
