"""Full-text search on PostgreSQL, finding what SQLite would.

A tsvector forgets positions past 16,383, and a term's past its 255th. So it is given none, and only
finds the passages that have the terms. A phrase is then looked for in their stems, kept in order.
"""

import operator
from functools import reduce
from typing import Any

import msgspec
from peewee import SQL, Cast, Expression, Table, fn

from wind.model.messages import Item
from wind.search import terms
from wind.search.terms import Word
from wind.store.database import Store
from wind.store.search import fulltext
from wind.store.search.fulltext import OTHER_LETTERS, Columns

MAX_VECTOR_BYTES = 900_000  # PostgreSQL refuses a megabyte.

_table: Any = Table("passage_terms", ["id", "prose_terms", "all_terms", "prose", "tools"])


def columns(items: list[Item]) -> Columns:
    stems = {kind: terms.stems(text) for kind, text in fulltext.by_kind(items).items()}
    runs = {kind: f" {' '.join(its)} " for kind, its in stems.items()}
    prose = stems["prompt"] + stems["answer"]
    return {
        "prose_terms": _vector(prose),
        "all_terms": _vector(prose + stems["command"] + stems["output"]),
        "prose": runs["prompt"] + runs["answer"],
        "tools": runs["command"] + runs["output"],
    }


def add(store: Store, passage: int, content: Columns) -> None:
    store.insert(_table, {"id": passage, **content})


def remove(store: Store, passage: int) -> None:
    store.delete(_table, "id", passage)


def clear(store: Store) -> None:
    """Empty the index, blocking its other writers until this transaction ends."""
    store.run(SQL("LOCK TABLE traces, searching_turns IN EXCLUSIVE MODE"))
    store.run(_table.delete())


def purge_removed(store: Store) -> None:
    """Do nothing: PostgreSQL's vacuum erases removed terms."""


def matching(store: Store, word: Word, *, in_prose: bool = False) -> set[int]:
    vector = _table.prose_terms if in_prose else _table.all_terms
    texts = [_table.prose] if in_prose else [_table.prose, _table.tools]
    found: set[int] = set()
    for stems in filter(None, (terms.stems(" ".join(run)) for run in word.spellings)):
        every = f"{' & '.join(stems)}{':*' * word.unfinished}"  # A stem is letters and digits.
        query = _table.select(Cast(fn.json_agg(_table.id), "text")).where(
            Expression(vector, "@@", Cast(every, "tsquery")), fn.is_dear_to_read(_table.id)
        )
        if stems[1:]:
            run = f" {' '.join(stems)}{'' if word.unfinished else ' '}"
            has_run = reduce(operator.or_, (fn.strpos(text, run) > 0 for text in texts))
            query = query.where(~is_among(_table.id, found), has_run)  # Reading text is slow.
        [[ids]] = store.tuples(query)
        found |= msgspec.json.decode(ids or "[]", type=set[int])
    return found


def is_among(column: Any, ids: set[int]) -> Any:
    return column == fn.ANY(Cast(f"{{{','.join(map(str, ids))}}}", "bigint[]"))


def may_hold(column: Any, starts: set[str]) -> Any:
    return Expression(column, "~*", "|".join([*starts, OTHER_LETTERS]))


def _vector(stems: list[str]) -> str:
    entries = " ".join(dict.fromkeys(stems)).encode()
    if len(entries) > MAX_VECTOR_BYTES:
        entries = entries[:MAX_VECTOR_BYTES].rpartition(b" ")[0]
    return entries.decode()
