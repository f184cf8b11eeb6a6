"""Takes a bundle into the store, once, however often and by whomever it is sent."""

import tempfile
from contextlib import ExitStack, suppress
from typing import IO

from wind.model import records
from wind.model.api import Receipt
from wind.model.bundle import Bundle, Damaged
from wind.model.records import Descriptor
from wind.store import contents, locks
from wind.store.access import Caller
from wind.store.database import Row, Store
from wind.store.engines.blobs import Key
from wind.store.search import index
from wind.store.uploads.upload import Overtaken, Upload
from wind.util import errors, files, log
from wind.util.errors import Unavailable

ATTEMPTS = 20  # One fails only because another upload of the same trace has just been stored.


def put(
    store: Store,
    caller: Caller,
    source: IO[bytes],
    sha256: str,
    session: Descriptor | None = None,
    *,
    index_up_to: int = files.MAX_TRACE_BYTES,
) -> Receipt:
    """Add the bundle to what the store holds. `session` stands in for its own descriptor.

    A trace of more than `index_up_to` bytes is left to `backlog`. For any other, the receipt waits
    for the index, so a client's retry also finishes what a crash cut short.
    """
    bundle = Bundle(source)
    trace, session = bundle.trace, session or bundle.session
    harness = trace.metadata.provenance.harness.name
    fitting_id = records.trace_id(session.id, harness, trace.conversation)
    if (trace.id, trace.session) != (fitting_id, session.id):
        raise Damaged("its id does not fit its session and conversation")
    key = Key(caller.organization_id, trace.id, trace.revision, sha256)
    upload = Upload(caller, session, source, bundle, key)

    with store.engine.holding("index", key.folder, wait=False):  # Keeps `backlog` away from it.
        for _ in range(ATTEMPTS):
            with suppress(Overtaken), tempfile.TemporaryFile(dir=store.folder) as draft:
                held, stored = _store(store, upload, draft)
                if held["retained"] and held["indexed"] != index.DONE:
                    _index(store, held, stored, index_up_to)
                extendable = bundle.link is not None and held["head"] == bundle.link.id
                merged = bool(held["retained"]) and held["sha256"] != sha256 and not extendable
                return Receipt(trace.id, held["revision"], sha256, merged, extendable)
    raise locks.busy()


def _index(store: Store, held: Row, stored: Bundle | None, up_to: int) -> None:
    """Index the row's bundle, opening it from the blobs unless it is given as `stored`."""
    try:
        with ExitStack() as opened:
            stored = stored or opened.enter_context(contents.opened(store, held, in_part=True))
            if sum(stored.sizes.values()) <= up_to:
                index.add_trace(store, held["id"], stored)
    except Unavailable:
        raise
    except Exception as error:  # Sending it again would not help, and it is safely stored.
        log.write(f"left {held['uid']} unindexed: {errors.signature(error)}")


def _store(store: Store, upload: Upload, draft: IO[bytes]) -> tuple[Row, Bundle | None]:
    # Each imports what the other has no time for.
    if upload.bundle.is_segment:
        from wind.store.uploads import appending

        return appending.store_segment(store, upload, draft), None
    from wind.store.uploads import replacing

    return replacing.store_bundle(store, upload, draft)
