"""A passage's text, compressed."""

import msgspec

from wind.model.messages import PROSE, Item
from wind.store.database import Store
from wind.store.schema import passage_texts
from wind.util.compression import zstd


def packed(items: list[Item]) -> bytes:
    return zstd.compress(msgspec.msgpack.encode(items), level=1)


def lengths(items: list[Item]) -> dict[str, int]:
    """Count the characters of prose and of tool text, as the columns of `passages`."""
    prose = sum(len(text) for kind, text in items if kind in PROSE)
    return {"prose_length": prose, "tool_length": sum(len(text) for _, text in items) - prose}


def unpacked(data: bytes) -> list[Item]:
    return msgspec.msgpack.decode(zstd.decompress(data), type=list[Item])


def of(store: Store, passage: int) -> list[Item]:
    return of_each(store, [passage]).get(passage, [])


def of_each(store: Store, passages: list[int]) -> dict[int, list[Item]]:
    rows = store.tuples(passage_texts.select().where(passage_texts.id.in_(passages)))
    return {passage: unpacked(data) for passage, data in rows}
