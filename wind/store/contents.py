"""A trace's transcript in the store: a blob, and the segments that have been added to it since.

Segments are rows, so that one transaction stores a turn and indexes it. They are joined to the
blob when there are many, and when the conversation ends. These columns of `traces` describe that:

- `blob_revision`: the blob's revision, where segments have raised the trace's.
- `head`: the `Link.id` that the next segment must follow, if any may.
- `running`: the `Link.chain` of a conversation that goes on.
- `settled`: while it does, the blob that a withdrawal goes back to. It is null if the trace had
  nothing before, and empty if it had only counts.
"""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, TypeVar

import msgspec

from wind.merge import documents
from wind.model.bundle import Bundle
from wind.model.pieces import Piece
from wind.store import traces as trace_store
from wind.store.access import Caller
from wind.store.database import Row, Store
from wind.store.engines.blobs import Key
from wind.store.schema import segments
from wind.util.errors import NotFound

ATTEMPTS = 3

T = TypeVar("T")
_Segment = dict[str, tuple[int, bytes]]  # Each file's added bytes: how many, and compressed.


def keys(row: Row) -> list[Key]:
    """List the blobs that a trace's row names."""
    named = [trace_store.key_of(row), settled_key(row)] if row["retained"] else []
    return [key for number, key in enumerate(named) if key and key not in named[:number]]


def settled_key(row: Row) -> Key | None:
    revision, _, sha256 = (row["settled"] or "").partition("-")
    return Key(row["organization_id"], row["uid"], int(revision), sha256) if sha256 else None


def settled_name(key: Key) -> str:
    return f"{key.revision}-{key.sha256}"


def segment_rows(store: Store, row: Row) -> list[Row]:
    """Fetch a trace's segments. Raise FileNotFoundError if it has been replaced meanwhile."""
    if not row["blob_revision"]:
        return []
    its = segments.select().where(
        segments.trace_id == row["id"],
        segments.revision.between(row["blob_revision"] + 1, row["revision"]),
    )
    rows = store.rows(its.order_by(segments.revision))
    if not rows or rows[-1]["revision"] != row["revision"]:
        raise FileNotFoundError
    return [one | {"packed": bytes(one["packed"])} for one in rows]


def packed(segment: Bundle) -> bytes:
    found: _Segment = {}
    for name in segment.names():
        with segment.pieces(name)[0].open(0) as source:
            found[name] = segment.sizes[name], source.read()
    return msgspec.msgpack.encode(found)


def remove_segments(store: Store, trace_row: int) -> None:
    store.delete(segments, "trace_id", trace_row)


@contextmanager
def opened(
    store: Store, row: Row, *, in_part: bool = False, added: list[Row] | None = None
) -> Iterator[Bundle]:
    """Open the whole trace, or raise FileNotFoundError. `in_part` suits reading little of it."""
    added = segment_rows(store, row) if added is None else added
    with store.blobs.open(trace_store.key_of(row).path, in_part=in_part) as source:
        bundle = Bundle(source)
        gained: dict[str, list[Piece]] = {}
        for segment in (msgspec.msgpack.decode(one["packed"], type=_Segment) for one in added):
            for name, (size, data) in segment.items():
                gained.setdefault(name, []).append(Piece.of(data, size))
        bundle.extend(gained)
        document = msgspec.json.decode(row["document"]) if added else bundle.document
        bundle.describe(documents.with_state(document, running=bool(row["running"])))
        yield bundle


def _find(store: Store, caller: Caller, reference: str) -> Row:
    row = trace_store.find(store, caller, reference)
    if not row["retained"]:
        raise NotFound("its project retains no content", hint="`wind show --json` has its counts")
    return row


def open_bundle(store: Store, caller: Caller, reference: str) -> IO[bytes]:
    """Open a trace as one file."""
    return _retried(lambda: _as_file(store, _find(store, caller, reference)))


@contextmanager
def reading(store: Store, caller: Caller, reference: str) -> Iterator[tuple[Row, Bundle]]:
    """Open a trace to read a part of it."""
    with ExitStack() as files:

        def attempt() -> tuple[Row, Bundle]:
            row = _find(store, caller, reference)
            return row, files.enter_context(opened(store, row, in_part=True))

        yield _retried(attempt)


def _retried(attempt: Callable[[], T]) -> T:
    for _ in range(ATTEMPTS - 1):
        with suppress(FileNotFoundError):  # A new revision replaced it after its row was read.
            return attempt()
    return attempt()


def _as_file(store: Store, row: Row) -> IO[bytes]:
    if not row["running"]:
        return store.blobs.open(trace_store.key_of(row).path)
    with opened(store, row) as bundle:
        bundle.write(copy := tempfile.TemporaryFile())  # noqa: SIM115 (the caller closes it)
    copy.seek(0)
    return copy
