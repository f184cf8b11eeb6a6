"""Stores a whole bundle, merged with whatever the store holds of its trace."""

import tempfile
from typing import IO

from wind.agents import registry
from wind.model.bundle import Bundle, LineLimit
from wind.store import contents, loose_blobs, trace_rows, turns
from wind.store.database import Row, Store
from wind.store.engines.blobs import Key
from wind.store.schema import passages, sections
from wind.store.search import index
from wind.store.uploads import counts, revisions, running
from wind.store.uploads.revisions import Revision
from wind.store.uploads.upload import State, Upload


def store_bundle(store: Store, upload: Upload, draft: IO[bytes]) -> tuple[Row, Bundle | None]:
    """Merge and save an upload. Return the trace's row, and its bundle if that is at hand.

    Unpacking and merging can take long, so they are done before any lock is taken.
    """
    state = upload.admit(store)
    held = state.held
    if held and held["sha256"] == upload.key.sha256:
        with loose_blobs.changing(store, held["conversation_hash"]):  # Crash clean-up.
            return held, None
    upload.bundle.verify(LineLimit())
    revision: Revision | None = Revision(upload.bundle)
    if held:
        revision = revisions.following(store, held, upload.bundle, draft, retained=state.retained)
    if revision is None:
        return held or {}, None
    stored, link = revision.bundle, upload.bundle.link
    key = upload.key if stored is upload.bundle else upload.key_for(stored, draft)
    blobs = [(key, upload.source if stored is upload.bundle else draft)]
    columns = trace_rows.columns(stored, key)
    columns["head"] = link.id if link and stored.sizes == upload.bundle.sizes else None
    columns["running"] = running.chain_after(held, upload.bundle, stored)
    columns["settled"] = running.settled_so_far(held) if columns["running"] else None
    with tempfile.TemporaryFile(dir=store.folder) as other:
        if held and columns["running"] and state.retained:
            settled = running.settled_anew(store, held, upload.bundle, revision.exposed, other)
            if settled:
                blobs.append((upload.key_for(settled, other), other))
                columns["settled"] = contents.settled_name(blobs[-1][0])
        row = _save(store, upload, state, revision, columns, blobs)
    if revision.exposed:
        from wind.store.lifecycle import deleting

        deleting.erase(store)
    return row, stored


def _save(
    store: Store,
    upload: Upload,
    state: State,
    revision: Revision,
    columns: Row,
    blobs: list[tuple[Key, IO[bytes]]],
) -> Row:
    conversation = columns["conversation_hash"]
    answers = revision.added_responses
    if not state.retained:  # Without a blob, there is no later chance to count what it used.
        if answers is None:  # Otherwise its totals also count turns that this bundle lacks.
            columns |= trace_rows.derived(revision.bundle, counts.totals_of(revision.bundle))
        indexed = index.DONE if registry.for_harness(columns["harness"]) else index.NO_READER
        columns |= trace_rows.without_content(columns) | {"indexed": indexed}
        answers = answers or counts.responses_of(revision.bundle)
    with loose_blobs.changing(store, conversation):
        with store.writing(conversation):
            upload.require_unchanged(store, state)
            had_no_blob = loose_blobs.add(store, upload.key, conversation) and not state.held
        for key, content in blobs if state.retained else ():
            store.blobs.put(key.path, content)
        with store.writing(conversation):
            upload.require_unchanged(store, state)
            row = upload.write_row(store, state.held, columns)
            if had_no_blob:  # Then `changing` has nothing to settle.
                loose_blobs.remove(store, upload.key)
            if state.held:
                contents.remove_segments(store, row["id"])
                store.delete(sections, "trace_id", row["id"])
            if revision.exposed:  # They must not be found while the trace awaits its new index.
                index.remove(store, passages.trace_id == row["id"])
                turns.drop_text_with(store, row, list(revision.exposed))
            trace_rows.save_redactions(store, row["id"], revision.bundle.trace.metadata.provenance)
            if answers is not None:
                counts.save(store, row, answers, adding=revision.added_responses is not None)
    return row
