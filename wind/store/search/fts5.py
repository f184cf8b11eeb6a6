"""Full-text search on SQLite. Its table keeps terms only; `passage_texts` has the text."""

from typing import Any

from peewee import JOIN, OP, SQL, Expression, Table

from wind.messages import Item
from wind.store.database import Store
from wind.store.schema import passages, sessions
from wind.store.search import fulltext, texts
from wind.store.search.fulltext import FOUND, KINDS, RANKED_AT_MOST, Columns, Match

_table: Any = Table("passage_terms", ["rowid", "passage_terms", *KINDS], alias="passage_terms")
_RANK = SQL("bm25(passage_terms, 4.0, 3.0, 1.5, 1.0)")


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
    """Removed terms stay on disk until their segment is merged, which this forces."""
    store.run(_table.insert(passage_terms="optimize"))


def matching(match: Match, conditions: list[Any]) -> Any:
    return (
        _table.select(_RANK.alias("rank"), *(getattr(passages, name) for name in FOUND))
        .join(passages, JOIN.CROSS)  # CROSS keeps SQLite from starting at any other table.
        .join(sessions, JOIN.CROSS)
        .where(Expression(_table.passage_terms, "MATCH", _expression(match)))
        .where(Expression(passages.id, OP.EQ, _table.rowid))
        .where(sessions.id == passages.session_id, *conditions)
        .order_by(_table.rowid.desc())
        .limit(RANKED_AT_MOST)
    )


def _expression(match: Match) -> str:
    words = (  # A term is letters and digits, so it holds no quote.
        " OR ".join(f'"{" ".join(run)}"{" *" * goes_on}' for run, goes_on in spellings)
        for spellings in match.runs()
    )
    joined = (" OR " if match.need == "any" else " AND ").join(f"({word})" for word in words)
    return f"{{prompt answer}} : ({joined})" if match.in_prose else joined
