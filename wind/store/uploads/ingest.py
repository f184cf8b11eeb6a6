"""Takes a bundle into the store, once, however often and by whomever it is sent."""

import hashlib
import tempfile
from contextlib import ExitStack, suppress
from io import BufferedReader
from typing import IO, cast

from msgspec import Struct, structs

from wind.agents import registry
from wind.model import records
from wind.model.bundle import Bundle, Damaged, LineLimit
from wind.model.records import Descriptor, Receipt
from wind.store import locks, loose_blobs, sessions, trace_rows
from wind.store import traces as trace_store
from wind.store.access import Caller
from wind.store.database import Row, Store
from wind.store.engines.blobs import Key
from wind.store.schema import traces
from wind.store.search import index
from wind.store.uploads import admission, counts, revisions
from wind.store.uploads.revisions import Revision
from wind.util import errors, files, log
from wind.util.errors import Refused, Unavailable

ATTEMPTS = 20  # One fails only because another upload of the same trace has just been stored.


class _Upload(Struct):
    caller: Caller
    session: Descriptor
    source: IO[bytes]
    bundle: Bundle
    key: Key


class _State(Struct):
    held: Row | None
    retained: bool  # Whether its project keeps content.

    @property
    def basis(self) -> object:
        """Return everything that a merge depends on, to detect a change meanwhile."""
        held = self.held or {}
        return self.retained, held.get("sha256"), held.get("retained")


class _Overtaken(Exception):
    """A change to the trace, or to its project's retention, while an upload was being merged."""


def put(
    store: Store,
    caller: Caller,
    source: IO[bytes],
    sha256: str,
    session: Descriptor | None = None,
    *,
    index_up_to: int = files.MAX_TRACE_BYTES,
) -> Receipt:
    """Merge the bundle with what the store holds. `session` stands in for its own descriptor.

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
    upload = _Upload(caller, session, source, bundle, key)

    with store.engine.holding("index", key.folder, wait=False):  # Keeps `backlog` away from it.
        for _ in range(ATTEMPTS):
            with suppress(_Overtaken), tempfile.TemporaryFile(dir=store.folder) as draft:
                held, stored = _store(store, upload, draft)
                if held["retained"] and held["indexed"] != index.DONE:
                    _index(store, held, stored, index_up_to)
                merged = bool(held["retained"]) and held["sha256"] != sha256
                return Receipt(trace.id, held["revision"], sha256, merged)
    raise locks.busy()


def _index(store: Store, held: Row, stored: Bundle | None, up_to: int) -> None:
    """Index the row's bundle, opening it from the blobs unless it is given as `stored`."""
    try:
        with ExitStack() as opened:
            path = trace_store.key_of(held).path
            stored = stored or Bundle(opened.enter_context(store.blobs.open(path)))
            if sum(stored.sizes.values()) <= up_to:
                index.add_trace(store, held["id"], stored)
    except Unavailable:
        raise
    except Exception as error:  # Sending it again would not help, and it is safely stored.
        log.write(f"left {held['uid']} unindexed: {errors.signature(error)}")


def _store(store: Store, upload: _Upload, draft: IO[bytes]) -> tuple[Row, Bundle | None]:
    """Merge and save an upload. Return the trace's row, and its bundle if that is at hand.

    Unpacking and merging can take long, so they are done before any lock is taken.
    """
    state = _admit(store, upload)
    if state.held and state.held["sha256"] == upload.key.sha256:
        with loose_blobs.changing(store, state.held["conversation_hash"]):  # Crash clean-up.
            return state.held, upload.bundle
    upload.bundle.verify(LineLimit())
    revision = Revision(upload.bundle)
    if state.held:
        following = revisions.following(
            store, state.held, upload.bundle, draft, retained=state.retained
        )
        if following is None:
            return state.held, None
        revision = following
    content, key = upload.source, upload.key
    if revision.bundle is not upload.bundle:
        draft.seek(0)
        digest = hashlib.file_digest(cast(BufferedReader, draft), "sha256").hexdigest()
        content = draft
        key = structs.replace(key, revision=revision.bundle.trace.revision, sha256=digest)
    return _save(store, upload, state, revision, content, key), revision.bundle


def _save(
    store: Store, upload: _Upload, state: _State, revision: Revision, content: IO[bytes], key: Key
) -> Row:
    columns = trace_rows.columns(revision.bundle, key)
    conversation = columns["conversation_hash"]
    answers = revision.added_responses
    if not state.retained:  # Without a blob, there is no later chance to count what it used.
        if answers is None:  # Otherwise its totals also count turns that this bundle lacks.
            columns |= trace_rows.derived(revision.bundle, counts.totals_of(revision.bundle))
        indexed = index.DONE if registry.for_harness(columns["harness"]) else index.NO_READER
        columns |= trace_rows.without_content(columns) | {"indexed": indexed}
        answers = answers or counts.responses_of(revision.bundle)
    with loose_blobs.changing(store, conversation):
        _check_unchanged(store, upload, state)
        with store.writing(conversation):
            loose_blobs.add(store, key, conversation)
        if state.retained:
            store.blobs.put(key.path, content)
        with store.writing(conversation):
            _check_unchanged(store, upload, state)
            row = _write_row(store, upload, state.held, columns)
            trace_rows.save_redactions(store, row["id"], revision.bundle.trace.metadata.provenance)
            if answers is not None:
                counts.save(store, row, answers, adding=revision.added_responses is not None)
    return row


def _write_row(store: Store, upload: _Upload, held: Row | None, columns: Row) -> Row:
    columns = columns | {"session_id": sessions.enter(store, upload.caller, upload.session)}
    if held:
        store.run(traces.update(**columns).where(traces.id == held["id"]))
        return held | columns
    columns |= {"organization_id": upload.key.organization, "owner_id": upload.caller.id}
    return columns | {"id": store.insert(traces, columns)}


def _check_unchanged(store: Store, upload: _Upload, state: _State) -> None:
    if _admit(store, upload).basis != state.basis:
        raise _Overtaken


def _admit(store: Store, upload: _Upload) -> _State:
    """Raise unless the caller may write the trace."""
    caller, trace, key = upload.caller, upload.bundle.trace, upload.key
    retained = admission.admit(store, caller, upload.session, trace, key)
    held = store.row(traces.select().where(trace_store.named_by(key)))
    if held and held["owner_id"] != caller.id:
        hint = f"keep this one with: wind flush --to-local {trace.id[:12]}"
        raise Refused(f"trace {trace.id} belongs to someone else", hint=hint)
    return _State(held, retained)
