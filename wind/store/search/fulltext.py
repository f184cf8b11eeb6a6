"""What the index asks of an engine's full-text search."""

from typing import Any, Literal, Protocol, get_args

from msgspec import Struct

from wind.model.messages import Item, Kind
from wind.search import terms
from wind.search.terms import Word
from wind.store.database import Row, Store

RANKED_AT_MOST = 2000  # Of the newest matches. Ranking every match of a common word is slow.

KINDS: tuple[Kind, ...] = get_args(Kind)
FOUND = ("id", "trace_id", "number")

Columns = dict[str, str]


class Match(Struct):
    words: list[Word]
    need: Literal["phrase", "every", "any"]
    in_prose: bool = False  # Only in prompts and answers.
    unfinished: bool = False  # Each word may be the start of a longer one.

    def runs(self) -> list[list[tuple[list[str], bool]]]:
        """For each word, its spellings: a run of terms, and whether its last may go on."""
        if self.need == "phrase":
            return [[([term for word in self.words for term in word.spellings[0]], False)]]
        return [
            [(run, self.unfinished and len(word.typed) > 2) for run in word.spellings]
            for word in self.words
        ]


class FullText(Protocol):
    def columns(self, items: list[Item]) -> Columns:
        """The slow part of adding, which needs no transaction."""

    def add(self, store: Store, passage: int, content: Columns) -> None: ...

    def remove(self, store: Store, passage: int) -> None:
        """Call it while the passage still has its text."""

    def clear(self, store: Store) -> None: ...

    def purge_removed(self, store: Store) -> None:
        """Call it outside any transaction."""

    def matching(
        self, store: Store, match: Match, conditions: list[Any], *, alone: bool
    ) -> list[Row]:
        """FOUND of the newest passages that match, each with a `rank`: lower is better.

        `conditions` are on `passages` and `sessions`. Unless the caller is `alone` in reading the
        store, a rank must not tell how common a word is in what they may not read.
        """


def by_kind(items: list[Item]) -> Columns:
    joined = {kind: "\n".join(text for its, text in items if its == kind) for kind in KINDS}
    return {kind: terms.for_index(text) for kind, text in joined.items()}
