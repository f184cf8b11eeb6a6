"""Stores a segment, at a cost that does not depend on how long its trace is."""

import os
from contextlib import ExitStack
from functools import partial
from typing import IO

import msgspec

from wind.merge import documents
from wind.model.bundle import MAX_FILES, Bundle, Damaged, LineLimit, check_size
from wind.store import contents, loose_blobs, trace_rows
from wind.store.database import Row, Store
from wind.store.schema import segments
from wind.store.uploads import growth, running
from wind.store.uploads.growth import Growth
from wind.store.uploads.upload import Overtaken, State, Upload
from wind.util import log
from wind.util.errors import Refused, TooLarge

# Every turn fetches all of a trace's segments, so past either limit they are joined to its blob.
MAX_SEGMENTS = 200
MAX_PACKED_BYTES = 2_000_000


def store_segment(store: Store, upload: Upload, draft: IO[bytes]) -> Row:
    state, segment = upload.admit(store), upload.bundle
    held, link = state.held, segment.link
    if held and link and held["head"] == link.id:  # Its receipt was lost.
        return held
    if not (held and link and state.retained and held["head"] == link.after):
        raise _does_not_follow()
    segment.verify(LineLimit())
    try:
        added = contents.segment_rows(store, held)
        with contents.opened(store, held, in_part=True, added=added) as bundle:
            before, revision = (
                dict(bundle.sizes),
                documents.next_revision(bundle.trace, segment.trace),
            )
            bundle.append(segment)
            bundle.describe(bundle.document | {"revision": revision})
            bundle.link = None
            _check_limits(bundle, held)
            grown = log.best_effort("a segment", partial(growth.read, store, held, bundle, before))
            if grown:
                bundle.describe(msgspec.json.decode(grown.columns["document"]))
            size = upload.source.seek(0, os.SEEK_END) + sum(len(one["packed"]) for one in added)
            is_full = len(added) >= MAX_SEGMENTS or size > MAX_PACKED_BYTES
            joined = bundle.write(draft) if is_full or not bundle.trace.running else None
    except (FileNotFoundError, Damaged):
        upload.require_unchanged(store, state)
        raise _does_not_follow() from None
    if joined and is_full:
        joined.verify(LineLimit())
    columns = trace_rows.described(bundle) | {"head": link.id, "running": None, "settled": None}
    if bundle.trace.running:
        columns |= {"running": link.chain, "settled": running.settled_so_far(held)}
    if grown:
        columns |= grown.columns
    else:
        columns |= trace_rows.counts_in(msgspec.json.encode(bundle.document)) | {"indexed": ""}
    return _save(store, upload, state, columns, grown, (joined, draft) if joined else None)


def _save(
    store: Store,
    upload: Upload,
    state: State,
    columns: Row,
    grown: Growth | None,
    joined: tuple[Bundle, IO[bytes]] | None,
) -> Row:
    conversation, held = columns["conversation_hash"], state.held or {}
    with ExitStack() as locks:
        if joined:
            key = upload.key_for(*joined)
            columns |= {"sha256": key.sha256, "blob_revision": None}
            locks.enter_context(loose_blobs.changing(store, conversation))
            with store.writing(conversation):
                upload.require_unchanged(store, state)
                loose_blobs.add(store, key, conversation)
            store.blobs.put(key.path, joined[1])
        else:
            columns["blob_revision"] = held["blob_revision"] or held["revision"]
        locks.enter_context(store.writing(conversation))
        now = upload.require_unchanged(store, state).held or {}
        if grown and (now["indexed"], now["document"]) != (held["indexed"], held["document"]):
            raise Overtaken  # It is being read again.
        row = upload.write_row(store, held, columns)
        if joined:
            contents.remove_segments(store, row["id"])
        else:
            store.insert_all(
                segments, [(row["id"], row["revision"], contents.packed(upload.bundle))]
            )
        trace_rows.save_redactions(store, row["id"], upload.bundle.trace.metadata.provenance)
        if grown:
            grown.save(store, row)
    return row


def _check_limits(bundle: Bundle, held: Row) -> None:
    check_size(sum(bundle.sizes.values()))
    if len(bundle.sizes) > MAX_FILES:
        problem = f"the trace has more files than the limit of {MAX_FILES:,}"
        raise TooLarge(problem, hint="go on in a new conversation")
    if bundle.trace.revision == held["revision"]:  # It is the last that there can be.
        raise _does_not_follow()


def _does_not_follow() -> Refused:
    return Refused("the segment does not follow what is stored", hint="send the whole trace")
