"""Works out a trace's next revision, from an upload and what the store holds."""

from contextlib import ExitStack
from typing import IO

import msgspec
from msgspec import Struct

from wind.merge import bundles, documents
from wind.merge.redactions import Secrets
from wind.model.bundle import Bundle, Damaged
from wind.model.records import Trace
from wind.store import contents
from wind.store.database import Row, Store
from wind.store.uploads import counts
from wind.util import log
from wind.util.errors import TooLarge


class Revision(Struct):
    bundle: Bundle  # The upload's own, or one that was written to the draft.
    # Where there is no content to count again: the responses to add to the stored ones.
    added_responses: counts.Responses | None = None
    exposed: Secrets = {}  # What the store held, and the upload shows to be secret.


def following(
    store: Store, held: Row, upload: Bundle, draft: IO[bytes], *, retained: bool
) -> Revision | None:
    """Build the next revision, or return None if the upload adds nothing.

    `retained` is whether the project now keeps content.
    """
    stored = msgspec.json.decode(held["document"], type=Trace)
    revision = documents.next_revision(stored, upload.trace)
    if held["retained"]:
        return _merged(store, held, upload, draft, revision)
    new, has_all_stored = counts.compare(store, held, upload)
    is_ending = held["running"] and not upload.trace.running
    if not (new or is_ending or (has_all_stored and documents.is_newer(upload.trace, stored))):
        return None
    if has_all_stored or retained:
        return Revision(bundles.revised(upload, revision, draft))
    counted = bundles.revised(upload, revision, draft, counts.added(stored, upload, new))
    return Revision(counted, new)


def _merged(
    store: Store, held: Row, upload: Bundle, draft: IO[bytes], revision: int
) -> Revision | None:
    with ExitStack() as opened:
        try:
            stored = opened.enter_context(contents.opened(store, held))
        except (FileNotFoundError, Damaged, TooLarge):
            # If it has just been replaced, the caller notices that, and starts again.
            log.write(f"found no readable bundle of {held['uid']} to merge with")
            return Revision(bundles.revised(upload, revision, draft))
        exposed: Secrets = {}
        merged = bundles.merge(stored, upload, draft, store.folder, exposed=exposed)
        return None if merged is stored else Revision(merged, exposed=exposed)
