"""Keeps what a trace held before its conversation began running, for a withdrawal to go back to."""

from contextlib import ExitStack, suppress
from typing import IO

from wind.merge import bundles
from wind.merge.redactions import Secrets
from wind.model.bundle import Bundle, Damaged
from wind.store import contents
from wind.store import traces as trace_store
from wind.store.database import Row, Store


def run_after(held: Row | None, upload: Bundle, stored: Bundle) -> str | None:
    """Return the run that is going on once `upload` has made the trace `stored`, if any is."""
    run = upload.link and upload.link.run
    if run and upload.trace.running:
        return run
    is_anothers = held and held["running"] != run and stored.sizes != upload.sizes
    return held["running"] if held and is_anothers else None


def settled_so_far(held: Row | None) -> str | None:
    if held is None or held["running"]:
        return held["settled"] if held else None
    return contents.settled_name(trace_store.key_of(held)) if held["retained"] else ""


def settled_anew(
    store: Store, held: Row, upload: Bundle, exposed: Secrets, out: IO[bytes]
) -> Bundle | None:
    """Write the settled blob to `out`, if it gains an ended upload or loses `exposed` secrets."""
    is_ended = not upload.trace.running
    if not (is_ended or exposed):
        return None
    with ExitStack() as opened:
        settled = None
        if key := contents.settled_key(held | {"settled": settled_so_far(held)}):
            with suppress(FileNotFoundError, Damaged):
                settled = Bundle(opened.enter_context(store.blobs.open(key.path)))
        if not is_ended:
            return settled and bundles.without(exposed, settled, out)
        merged = bundles.merge(settled, upload, out, store.folder) if settled else upload
        return merged.write(out) if merged in (settled, upload) else merged
