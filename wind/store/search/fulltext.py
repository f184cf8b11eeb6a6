"""The protocol that each engine's full-text search implements."""

from typing import Any, Protocol, get_args

from wind.model.messages import Item, Kind
from wind.search import terms
from wind.search.terms import Word
from wind.store.database import Store

KINDS: tuple[Kind, ...] = get_args(Kind)
# Letters beyond ASCII, as a class of characters for either engine.
OTHER_LETTERS = "[\u00c0-\u1fff\u2c00-\ufffd]"

Columns = dict[str, str]


class FullText(Protocol):
    def columns(self, items: list[Item]) -> Columns:
        """Prepare a passage's columns: the slow part of adding, which needs no transaction."""

    def add(self, store: Store, passage: int, content: Columns) -> None: ...

    def remove(self, store: Store, passage: int) -> None:
        """Remove a passage's terms. Call it while the passage still has its text."""

    def clear(self, store: Store) -> None: ...

    def purge_removed(self, store: Store) -> None:
        """Erase removed terms from the disk. Call it outside any transaction."""

    def matching(self, store: Store, word: Word, *, in_prose: bool = False) -> set[int]:
        """Return the ids of all passages that have the word, whoever may read them."""

    def is_among(self, column: Any, ids: set[int]) -> Any:
        """Build the condition that a column holds one of any number of ids."""

    def may_hold(self, column: Any, starts: set[str]) -> Any:
        """Build the condition that a text has one of these ASCII strings, or OTHER_LETTERS."""


def by_kind(items: list[Item]) -> Columns:
    joined = {kind: "\n".join(text for its, text in items if its == kind) for kind in KINDS}
    return {kind: terms.for_index(text) for kind, text in joined.items()}
