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
from peewee import SQL, Cast, Expression, Table, fn

from wind.messages import Item
from wind.store.database import Store
from wind.store.schema import passages
from wind.store.search import fulltext, terms
from wind.store.search.fulltext import RANKED_AT_MOST, Columns, Match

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
_own = threading.local()  # A stemmer is not for sharing.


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
    """Every other writer of the index waits until this transaction ends."""
    store.run(SQL("LOCK TABLE traces, searching_turns IN EXCLUSIVE MODE"))
    store.run(_table.delete())


def purge_removed(store: Store) -> None:
    """That is left to its vacuum."""


def matching(match: Match, *columns: Any) -> Any:
    vector = _table.prose_terms if match.in_prose else _table.all_terms
    texts = [_table.prose] if match.in_prose else [_table.prose, _table.tools]
    words = [
        [(_stems(" ".join(run)), goes_on) for run, goes_on in spellings]
        for spellings in match.runs()
    ]

    def has(query: str) -> Any:
        return Expression(vector, "@@", Cast(query, "tsquery"))

    def spelt(stems: list[str], goes_on: bool) -> Any:
        run = f" {' '.join(stems)}{'' if goes_on else ' '}"
        in_order = reduce(operator.or_, (fn.strpos(text, run) > 0 for text in texts))
        return has(_all(stems, goes_on)) & in_order if stems[1:] else has(_all(stems, goes_on))

    queries = [f"({' | '.join(_all(*one) for one in word)})" for word in words]
    exactly = [reduce(operator.or_, (spelt(*one) for one in word)) for word in words]
    if match.need == "any":
        condition = has(" | ".join(queries)) & reduce(operator.or_, exactly)
    else:
        phrases = (x for x, word in zip(exactly, words, strict=True) if word[-1][0][1:])
        condition = reduce(operator.and_, phrases, has(" & ".join(queries)))
    rank = fn.ts_rank(vector, Cast(" | ".join(queries).replace("&", "|"), "tsquery"), 1)
    return (
        _table.select((0 - rank).alias("rank"), *columns)
        .join(passages, on=passages.id == _table.id)
        .where(condition)
        .order_by(_table.id.desc())
        .limit(RANKED_AT_MOST)
    )


def _all(stems: list[str], goes_on: bool) -> str:
    return f"({' & '.join(stems)}{':*' * goes_on})"  # A stem is letters and digits.


def _stems(text: str) -> list[str]:
    text = text.lower()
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
