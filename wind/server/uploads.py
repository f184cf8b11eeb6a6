"""Receives a bundle: streams it to disk, then has a worker put it into the store."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from starlette.requests import Request

from wind.asgi.requests import count
from wind.model import bundle
from wind.model.api import Receipt
from wind.server import workers
from wind.store.access import Caller
from wind.store.database import Store
from wind.store.uploads import ingest
from wind.util import files
from wind.util.errors import Refused

# Up to these sizes the receipt waits for indexing: a few seconds, even for random text.
SMALL_UNPACKED_BYTES = 16_000_000
SMALL_PACKED_BYTES = 2_000_000


async def upload(request: Request, store: Store, caller: Caller) -> object:
    headers = ("Content-Length", "Wind-Unpacked-Bytes")
    length, unpacked = (count(request.headers.get(name), name, 0) for name in headers)
    bundle.check_size(max(length, unpacked))  # Before reading any of it.
    digest = hashlib.sha256()
    with request.app.state.limiter.uploading(caller), _draft(store) as received:
        async for piece in request.stream():
            bundle.check_size(received.tell() + len(piece))
            digest.update(piece)
            received.write(piece)
        received.flush()
        if digest.hexdigest() != request.headers.get("Wind-Sha256"):
            raise Refused("the upload does not match its checksum", hint="run: wind flush")
        about = Path(received.name), digest.hexdigest(), request.path_params["id"]
        if received.tell() <= SMALL_PACKED_BYTES and unpacked <= SMALL_UNPACKED_BYTES:
            with suppress(workers.Overdue):  # It may be merged with a large trace.
                if receipt := await workers.run(_take_small, caller, *about):
                    return receipt
        return await workers.run_long(_take, caller, *about)


def clear_abandoned(store: Store) -> None:
    """Delete the partial uploads of killed servers. A live server keeps its own locked."""
    for path in _incoming(store).iterdir():
        with suppress(FileNotFoundError), path.open("rb") as draft:
            if os.fstat(draft.fileno()).st_size and files.acquire(draft.fileno(), 0):
                path.unlink()


def _take_small(
    store: Store, caller: Caller, path: Path, sha256: str, trace_id: str
) -> Receipt | None:
    """Ingest and index a small upload. Return None if it unpacks to more than it declared."""
    with path.open("rb") as source:
        if sum(map(abs, bundle.Bundle(source).sizes.values())) > SMALL_UNPACKED_BYTES:
            return None
    return _take(store, caller, path, sha256, trace_id, SMALL_UNPACKED_BYTES)


def _take(
    store: Store, caller: Caller, path: Path, sha256: str, trace_id: str, index_up_to: int = 0
) -> Receipt:
    with path.open("rb") as source:
        if bundle.Bundle(source).trace.id != trace_id:
            raise Refused("the upload is another trace than its URL says", hint="upgrade wind")
        return ingest.put(store, caller, source, sha256, index_up_to=index_up_to)


@contextmanager
def _draft(store: Store) -> Iterator[IO[bytes]]:
    with tempfile.NamedTemporaryFile(dir=_incoming(store)) as draft:
        files.acquire(draft.fileno(), 0)  # Nobody else locks an empty draft.
        yield draft


def _incoming(store: Store) -> Path:
    return files.private_dir(store.folder / "incoming")
