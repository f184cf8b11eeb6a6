"""The full-text table, SQLite's FTS5. It keeps terms only; `passage_texts` has the text."""

from typing import Any, get_args

from peewee import JOIN, OP, SQL, Expression, Table

from wind.messages import Item, Kind
from wind.store.database import Store
from wind.store.schema import passages
from wind.store.search import terms
from wind.store.search.terms import Word

RANKED_AT_MOST = 2000  # Of the newest matches. Ranking every match of a common word is slow.

KINDS: tuple[Kind, ...] = get_args(Kind)
_table: Any = Table("passage_terms", ["rowid", "passage_terms", *KINDS], alias="passage_terms")
_RANK = SQL("bm25(passage_terms, 4.0, 3.0, 1.5, 1.0)")

Columns = dict[str, str]


def columns(items: list[Item]) -> Columns:
    texts = {kind: "\n".join(text for of, text in items if of == kind) for kind in KINDS}
    return {kind: terms.for_index(text) for kind, text in texts.items()}


def add(store: Store, passage: int, content: Columns) -> None:
    store.insert(_table, {"rowid": passage, **content})


def remove(store: Store, passage: int, content: Columns) -> None:
    store.run(_table.insert(passage_terms="delete", rowid=passage, **content))


def clear(store: Store) -> None:
    store.run(_table.insert(passage_terms="delete-all"))


def purge_removed(store: Store) -> None:
    """Removed terms stay on disk until their segment is merged, which this forces."""
    store.run(_table.insert(passage_terms="optimize"))


def matching(expression: str, *columns: Any) -> Any:
    """A query on the passages that match, newest first, with their `rank`: lower is better."""
    return (
        _table.select(_RANK.alias("rank"), *columns)
        .join(passages, JOIN.CROSS)  # CROSS keeps SQLite from starting at any other table.
        .where(Expression(_table.passage_terms, "MATCH", expression))
        .where(Expression(passages.id, OP.EQ, _table.rowid))
        .order_by(_table.rowid.desc())
        .limit(RANKED_AT_MOST)
    )


def phrase(words: list[Word]) -> str:
    return _quoted([term for word in words for term in word.spellings[0]])


def every(words: list[Word], *, unfinished: bool = False) -> str:
    """With `unfinished`, each word may be the start of a longer one."""
    return " AND ".join(_either(word, unfinished) for word in words)


def any_of(words: list[Word]) -> str:
    return " OR ".join(_either(word, False) for word in words)


def in_prose(expression: str) -> str:
    return f"{{prompt answer}} : ({expression})"


def _either(word: Word, unfinished: bool) -> str:
    star = " *" if unfinished and len(word.typed) > 2 else ""
    return f"({' OR '.join(_quoted(spelling) + star for spelling in word.spellings)})"


def _quoted(run: list[str]) -> str:
    return f'"{" ".join(run)}"'  # A term is letters and digits, so it holds no quote.
