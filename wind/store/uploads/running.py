"""Keeps what a trace held before its conversation began running, for a withdrawal to go back to."""

from contextlib import ExitStack, suppress
from typing import IO

from wind.merge import bundles
from wind.merge.redactions import Secrets
from wind.model.bundle import Bundle, Damaged
from wind.store import contents
from wind.store import traces as trace_store
from wind.store.database import Row, Store


def chain_after(held: Row | None, upload: Bundle, stored: Bundle) -> str | None:
    """Return the chain that is running once `upload` has made the trace `stored`, if any is."""
    chain = upload.link and upload.link.chain
    if chain and upload.trace.running:
        return chain
    is_anothers = held and held["running"] != chain and stored.sizes != upload.sizes
    return held["running"] if held and is_anothers else None


def settled_so_far(held: Row | None) -> str | None:
    if held is None or held["running"]:
        return held["settled"] if held else None
    return contents.settled_name(trace_store.key_of(held)) if held["retained"] else ""


def settled_anew(
    store: Store, held: Row, upload: Bundle, exposed: Secrets, out: IO[bytes]
) -> Bundle | None:
    """Write the settled blob to `out`, if it gains turns or loses `exposed` secrets."""
    is_ended = not upload.trace.running
    if (
        not is_ended
        and held["retained"]
        and held["running"] not in (None, upload.link and upload.link.chain)
    ):
        # That chain's end never came. Its turns are not this one's to withdraw.
        with (
            suppress(FileNotFoundError, Damaged),
            contents.opened(store, held | {"running": None}) as all_held,
        ):
            return bundles.without(exposed, all_held, out)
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
