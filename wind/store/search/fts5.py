"""Full-text search on SQLite. Its tables keep terms only; `passage_texts` has the text.

FTS5 erases a removed passage's terms only by rewriting its whole table. So the index is split into
shards of a limited size, each with a range of passages, and forgetting rewrites only some of them.
A shard with no `first_passage` is free; one with no `room` is from before they had a limit.
"""

import time
from functools import cache
from typing import Any

import msgspec
from peewee import SQL, Expression, NodeList, Table, chunked, fn

from wind.model.messages import Item
from wind.search.terms import Word
from wind.store.database import Row, Store
from wind.store.prepared import prepared
from wind.store.schema import passages, term_shards
from wind.store.search import fulltext, texts
from wind.store.search.fulltext import KINDS, OTHER_LETTERS, Columns

SHARD_LENGTH = 8_000_000  # Characters. Smaller shards are quicker to erase, and slower to search.
MERGED_WHEN_FULL = 3  # Shards.
SEARCHED_AT_ONCE = 400  # SQLite joins 500 queries at most.

_CREATE = f"""CREATE VIRTUAL TABLE {{}} USING fts5 (
    {", ".join(KINDS)}, content = '', tokenize = 'porter unicode61 remove_diacritics 2'
)"""
# These run for every word, and peewee is slower to write them than SQLite to run them.
_IN_USE = "SELECT id FROM term_shards WHERE first_passage IS NOT NULL"
_MATCHING = "SELECT json_group_array(rowid) FROM {0} WHERE {0} MATCH ?"


def columns(items: list[Item]) -> Columns:
    return fulltext.by_kind(items)


def add(store: Store, passage: int, content: Columns) -> None:
    [(shard, room)] = store.tuples(_holding(passage)) or [(None, None)]
    if room is None or room <= 0:
        shard, room = _start_shard(store, passage, after=shard), SHARD_LENGTH
    store.insert(_table(shard), {"rowid": passage, **content})
    length = sum(map(len, content.values()))
    store.update(term_shards, shard, {"room": room - length})


def remove(store: Store, passage: int) -> None:
    [(shard, _)] = store.tuples(_holding(passage))
    _command(store, shard, "delete", rowid=passage, **columns(texts.of(store, passage)))
    store.run(SQL("UPDATE term_shards SET has_removed = TRUE WHERE id = ?", [shard]))


def clear(store: Store) -> None:
    for [shard] in store.tuples(SQL(_IN_USE)):
        _free(store, shard)


def purge_removed(store: Store) -> None:
    for listed in store.rows(term_shards.select(term_shards.id).where(term_shards.has_removed)):
        with store.writing("erasing"):
            [shard] = store.rows(term_shards.select().where(term_shards.id == listed["id"]))
            (_free if _is_empty(store, shard) else _merge)(store, shard["id"])
        time.sleep(0.002)  # Give a waiting writer time to take the lock.


def matching(store: Store, word: Word, *, in_prose: bool = False) -> set[int]:
    # A term is letters and digits: it holds no quote.
    either = " OR ".join(f'"{" ".join(run)}"{" *" * word.unfinished}' for run in word.spellings)
    asked, found = f"{'{prompt answer} : ' * in_prose}({either})", set[int]()
    for shards in chunked(store.tuples(SQL(_IN_USE)), SEARCHED_AT_ONCE):
        each = " UNION ALL ".join(_MATCHING.format(_name(shard)) for [shard] in shards)
        for [ids] in store.tuples(SQL(each, [asked] * len(shards))):
            found.update(msgspec.json.decode(ids))
    return found


def is_among(column: Any, ids: set[int]) -> Any:
    return column.in_(SQL("(SELECT value FROM json_each(?))", [str(sorted(ids))]))


def may_hold(column: Any, starts: set[str]) -> Any:
    tests = [Expression(column, "ILIKE", f"%{start}%") for start in starts]
    return NodeList([*tests, fn.GLOB(f"*{OTHER_LETTERS}*", column)], " OR ", parens=True)


@prepared
def _holding(passage: int) -> Any:
    shards = term_shards.select(term_shards.id, term_shards.room)
    earlier = shards.where(term_shards.first_passage <= passage)
    return earlier.order_by(term_shards.first_passage.desc()).limit(1)


def _start_shard(store: Store, first_passage: int, *, after: int | None) -> int:
    """Start a shard, in a free one's table if there is one: a search may yet read a dropped one."""
    _tidy(store, full=after)
    new = {"first_passage": first_passage, "room": SHARD_LENGTH}
    if free := store.row(term_shards.select().where(term_shards.first_passage.is_null())):
        store.run(term_shards.update(**new).where(term_shards.id == free["id"]))
        return int(free["id"])
    shard = store.insert(term_shards, new | {"has_removed": False})
    store.run(SQL(_CREATE.format(_name(shard))))
    _command(store, shard, "automerge", rank=12)
    return shard


def _tidy(store: Store, full: int | None) -> None:
    """Merge a few shards: turns are replaced all the time, and no erasure should pay for all."""
    due = term_shards.select().where(term_shards.has_removed | (term_shards.id == full))
    limited = []
    for shard in store.rows(due.order_by(term_shards.first_passage.desc())):
        if _is_empty(store, shard):
            _free(store, shard["id"])
        elif shard["room"] is not None:
            limited.append(shard["id"])
    for one in limited[:MERGED_WHEN_FULL]:
        _merge(store, one)


def _is_empty(store: Store, shard: Row) -> bool:
    if shard["first_passage"] is None:
        return True
    later = passages.select(passages.id).where(passages.id >= shard["first_passage"])
    first = store.row(later.order_by(passages.id))
    return not first or store.tuples(_holding(first["id"]))[0][0] != shard["id"]


def _merge(store: Store, shard: int) -> None:
    _command(store, shard, "optimize")
    store.run(term_shards.update(has_removed=False).where(term_shards.id == shard))


def _free(store: Store, shard: int) -> None:
    _command(store, shard, "delete-all")
    freed = term_shards.update(first_passage=None, has_removed=False)
    store.run(freed.where(term_shards.id == shard))


def _command(store: Store, shard: int, command: str, /, **values: object) -> None:
    store.insert(_table(shard), {_name(shard): command, **values})


def _name(shard: int) -> str:
    return f"passage_terms{shard or ''}"


@cache
def _table(shard: int) -> Table:
    return Table(_name(shard))
