"""Full-text search on SQLite. Its table keeps terms only; `passage_texts` has the text."""

import math
import time
from typing import Any

from peewee import JOIN, OP, SQL, Expression, Select, Table, fn

from wind.model.messages import Item
from wind.store.database import Row, Store
from wind.store.schema import passages, sessions
from wind.store.search import fulltext, texts
from wind.store.search.fulltext import FOUND, KINDS, RANKED_AT_MOST, Columns, Match

MERGED_AT_ONCE = 1000  # Pages of 4 kB.
PHRASES_RANKED = 6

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


def matching(store: Store, match: Match, conditions: list[Any], *, alone: bool) -> list[Row]:
    phrases = [[_phrase(*spelling) for spelling in word] for word in match.runs()]
    joint = " OR " if match.need == "any" else " AND "
    whole = joint.join(f"({' OR '.join(word)})" for word in phrases)
    each = list(dict.fromkeys(phrase for word in phrases for phrase in word))
    by_bm25 = alone or len(each) == 1  # One phrase's rarity scales every rank alike.
    found = (getattr(passages, name) for name in FOUND)
    rows = store.rows(
        _table.select((_RANK if by_bm25 else SQL("0")).alias("rank"), *found)
        .join(passages, JOIN.CROSS)  # CROSS keeps SQLite from starting at any other table.
        .join(sessions, JOIN.CROSS)
        .where(_matches(whole, match), Expression(passages.id, OP.EQ, _table.rowid))
        .where(sessions.id == passages.session_id, *conditions)
        .order_by(_table.rowid.desc())
        .limit(RANKED_AT_MOST)
    )
    if rows[1:] and not by_bm25:
        for phrase in sorted(each, key=len, reverse=True)[:PHRASES_RANKED]:
            _add_rank(store, _matches(phrase, match), {row["id"]: row for row in rows})
    return rows


def _add_rank(store: Store, phrase: Any, rows: dict[int, Row]) -> None:
    """Add a phrase's score as a share of the best, which cancels its store-wide rarity."""
    among = (_table.rowid >= min(rows)) & (_table.rowid + 0).in_(list(rows))
    scores = store.rows(_table.select(_table.rowid, _RANK.alias("rank")).where(phrase, among))
    best = min((score["rank"] for score in scores), default=0)
    for score in scores:
        rarity_here = math.log(1 + len(rows) / len(scores))
        rows[score["rowid"]]["rank"] -= round(score["rank"] / best, 9) * rarity_here


def _phrase(run: list[str], goes_on: bool) -> str:
    return f'"{" ".join(run)}"{" *" * goes_on}'  # A term is letters and digits: it holds no quote.


def _matches(expression: str, match: Match) -> Any:
    within = f"{{prompt answer}} : ({expression})" if match.in_prose else expression
    return Expression(_table.passage_terms, "MATCH", within)
