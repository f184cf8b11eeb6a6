"""Full-text search on PostgreSQL, finding what SQLite would.

A tsvector forgets positions past 16,383, and a term's past its 255th. So it only finds the passages
that have the terms, and a phrase is then looked for in the passage's stems, kept in order.
"""

import operator
import re
import threading
import unicodedata
from collections import Counter
from functools import reduce
from typing import Any

import Stemmer
from peewee import SQL, Cast, Expression, Select, Table, fn

from wind.model.messages import Item
from wind.search import terms
from wind.store.database import Row, Store
from wind.store.schema import passages, sessions
from wind.store.search import fulltext
from wind.store.search.fulltext import FOUND, RANKED_AT_MOST, Columns, Match

PHRASES_TRIED = 10_000  # A phrase is sought in this many of the newest that have its terms.
LONGEST_TERM = 100
MAX_VECTOR_BYTES = 900_000  # PostgreSQL refuses a megabyte.

_table: Any = Table("passage_terms", ["id", "prose_terms", "all_terms", "prose", "tools"])
_WEIGHTS = {"prompt": "A", "answer": "B", "command": "C", "output": "D"}
# For the rank, made-up positions tell in which kind of text a term is: once, twice or more often.
_PLACES = {
    kind: [",".join(f"{3 * n + k + 1}{weight}" for k in range(count)) for count in range(4)]
    for n, (kind, weight) in enumerate(_WEIGHTS.items())
}
_ACCENTS = re.compile("(?<=[a-z])[\u0300-\u036f]+")
_own = threading.local()  # A stemmer is not thread-safe.


def columns(items: list[Item]) -> Columns:
    runs, vectors = {}, {}
    for kind, text in fulltext.by_kind(items).items():
        stems = _stems(text)
        places = _PLACES[kind]
        runs[kind] = f" {' '.join(stems)} "
        vectors[kind] = " ".join([f"{x}:{places[min(n, 3)]}" for x, n in Counter(stems).items()])
    return {
        "prose_terms": _vector(vectors["prompt"], vectors["answer"]),
        "all_terms": _vector(*vectors.values()),
        "prose": runs["prompt"] + runs["answer"],
        "tools": runs["command"] + runs["output"],
    }


def add(store: Store, passage: int, content: Columns) -> None:
    store.insert(_table, {"id": passage, **content})


def remove(store: Store, passage: int) -> None:
    store.run(_table.delete().where(_table.id == passage))


def clear(store: Store) -> None:
    """Empty the index, blocking its other writers until this transaction ends."""
    store.run(SQL("LOCK TABLE traces, searching_turns IN EXCLUSIVE MODE"))
    store.run(_table.delete())


def purge_removed(store: Store) -> None:
    """Do nothing: PostgreSQL's vacuum erases removed terms."""


def matching(store: Store, match: Match, conditions: list[Any], *, alone: bool) -> list[Row]:
    words = [[(_stems(" ".join(run)), goes_on) for run, goes_on in word] for word in match.runs()]
    joint, combine = (" | ", operator.or_) if match.need == "any" else (" & ", operator.and_)
    query = joint.join(f"({' | '.join(_all(*run) for run in word)})" for word in words)
    vector = _table.prose_terms if match.in_prose else _table.all_terms
    found = [getattr(passages, name) for name in FOUND]
    newest: Any = (
        _table.select(*found, vector.alias("terms"), _table.prose, _table.tools)
        .join(passages, on=passages.id == _table.id)
        .join(sessions, on=sessions.id == passages.session_id)
        .where(_has(vector, query), fn.is_dear_to_read(_table.id), *conditions)
        .order_by(_table.id.desc())
        .limit(PHRASES_TRIED)
        .alias("newest")
    )
    texts = [newest.c.prose] if match.in_prose else [newest.c.prose, newest.c.tools]

    def spelt(stems: list[str], goes_on: bool) -> Any:
        if len(stems) == 1:
            return _has(newest.c.terms, _all(stems, goes_on))
        run = f" {' '.join(stems)}{'' if goes_on else ' '}"
        return reduce(operator.or_, (fn.strpos(text, run) > 0 for text in texts))

    rank = fn.ts_rank(newest.c.terms, Cast(query.replace("&", "|"), "tsquery"), 1)
    ranked = Select([newest], [(0 - rank).alias("rank"), *(getattr(newest.c, x) for x in FOUND)])
    if any(stems[1:] for word in words for stems, _ in word):
        exactly = (reduce(operator.or_, (spelt(*run) for run in word)) for word in words)
        ranked = ranked.where(reduce(combine, exactly))
    return store.rows(ranked.limit(RANKED_AT_MOST))


def _has(vector: Any, query: str) -> Any:
    return Expression(vector, "@@", Cast(query, "tsquery"))


def _all(stems: list[str], goes_on: bool) -> str:
    return f"({' & '.join(stems)}{':*' * goes_on})"  # A stem is letters and digits.


def _stems(text: str) -> list[str]:
    text = text.lower().replace("\u03c2", "\u03c3")  # Greek's final sigma.
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", text)))
    if not hasattr(_own, "stemmer"):
        _own.stemmer = Stemmer.Stemmer("porter", 0)
    tokens = terms.TOKEN.findall(text)
    stem = _own.stemmer.stemWord
    stems = {x: stem(x[:LONGEST_TERM]) if len(x) > 2 else x for x in set(tokens)}
    return list(map(stems.__getitem__, tokens))


def _vector(*parts: str) -> str:
    entries = " ".join(parts).encode()
    if len(entries) > MAX_VECTOR_BYTES:
        entries = entries[:MAX_VECTOR_BYTES].rpartition(b" ")[0]
    return entries.decode()
