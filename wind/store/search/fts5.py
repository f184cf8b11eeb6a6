"""Full-text search on SQLite. Its table keeps terms only; `passage_texts` has the text."""

import time
from typing import Any

import msgspec
from peewee import SQL, Expression, NodeList, Select, Table, fn

from wind.model.messages import Item
from wind.search.terms import Word
from wind.store.database import Store
from wind.store.search import fulltext, texts
from wind.store.search.fulltext import KINDS, OTHER_LETTERS, Columns

MERGED_AT_ONCE = 1000  # Pages of 4 kB.

_table: Any = Table("passage_terms", ["rowid", "passage_terms", *KINDS], alias="passage_terms")
_MATCHING = "SELECT json_group_array(rowid) FROM passage_terms WHERE passage_terms MATCH ?"


def columns(items: list[Item]) -> Columns:
    return fulltext.by_kind(items)


def add(store: Store, passage: int, content: Columns) -> None:
    store.insert(_table, {"rowid": passage, **content})


def remove(store: Store, passage: int) -> None:
    content = columns(texts.of(store, passage))
    store.insert(_table, {"passage_terms": "delete", "rowid": passage, **content})


def clear(store: Store) -> None:
    store.run(_table.insert(passage_terms="delete-all"))


def purge_removed(store: Store) -> None:
    """Merge FTS5's segments to erase removed terms, in steps so that others can write."""
    changes = Select((), [fn.total_changes().alias("n")])
    pages = -MERGED_AT_ONCE  # The sign starts a merge of every segment.
    while True:
        with store.writing("erasing"):
            before = store.rows(changes)[0]["n"]
            store.insert(_table, {"passage_terms": "merge", "rank": pages})
            if store.rows(changes)[0]["n"] - before < 2:
                return
        pages = MERGED_AT_ONCE
        time.sleep(0.002)  # Give a waiting writer time to take the lock.


def matching(store: Store, word: Word, *, in_prose: bool = False) -> set[int]:
    # A term is letters and digits: it holds no quote.
    either = " OR ".join(f'"{" ".join(run)}"{" *" * word.unfinished}' for run in word.spellings)
    [[ids]] = store.tuples(SQL(_MATCHING, [f"{'{prompt answer} : ' * in_prose}({either})"]))
    return msgspec.json.decode(ids, type=set[int])


def is_among(column: Any, ids: set[int]) -> Any:
    return column.in_(SQL("(SELECT value FROM json_each(?))", [str(sorted(ids))]))


def may_hold(column: Any, starts: set[str]) -> Any:
    tests = [Expression(column, "ILIKE", f"%{start}%") for start in starts]
    return NodeList([*tests, fn.GLOB(f"*{OTHER_LETTERS}*", column)], " OR ", parens=True)
