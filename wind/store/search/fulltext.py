"""The protocol that each engine's full-text search implements."""

from typing import Any, Literal, Protocol, get_args

from msgspec import Struct

from wind.model.messages import Item, Kind
from wind.search import terms
from wind.search.terms import Word
from wind.store.database import Row, Store

RANKED_AT_MOST = 2000  # Only the newest matches: ranking all of a common word's is slow.

KINDS: tuple[Kind, ...] = get_args(Kind)
FOUND = ("id", "trace_id", "number")

Columns = dict[str, str]


class Match(Struct):
    words: list[Word]
    need: Literal["phrase", "every", "any"]
    in_prose: bool = False  # Only in prompts and answers.
    unfinished: bool = False  # Each word may be the start of a longer one.

    def runs(self) -> list[list[tuple[list[str], bool]]]:
        """List each word's spellings: a run of terms, and whether the last is a prefix."""
        if self.need == "phrase":
            return [[([term for word in self.words for term in word.spellings[0]], False)]]
        return [
            [(run, self.unfinished and len(word.typed) > 2) for run in word.spellings]
            for word in self.words
        ]


class FullText(Protocol):
    def columns(self, items: list[Item]) -> Columns:
        """Prepare a passage's columns: the slow part of adding, which needs no transaction."""

    def add(self, store: Store, passage: int, content: Columns) -> None: ...

    def remove(self, store: Store, passage: int) -> None:
        """Remove a passage's terms. Call it while the passage still has its text."""

    def clear(self, store: Store) -> None: ...

    def purge_removed(self, store: Store) -> None:
        """Erase removed terms from the disk. Call it outside any transaction."""

    def matching(
        self, store: Store, match: Match, conditions: list[Any], *, alone: bool
    ) -> list[Row]:
        """Return the newest matching passages' FOUND columns and `rank`: lower is better.

        `conditions` are on `passages` and `sessions`. Unless the caller is `alone` in reading the
        store, a rank must not tell how common a word is in what they may not read.
        """


def by_kind(items: list[Item]) -> Columns:
    joined = {kind: "\n".join(text for its, text in items if its == kind) for kind in KINDS}
    return {kind: terms.for_index(text) for kind, text in joined.items()}
