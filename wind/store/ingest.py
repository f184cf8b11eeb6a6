"""Takes a bundle into the store, once, however often and by whomever it is sent."""

from typing import IO

from msgspec import Struct

from wind import errors, files, log, messages, records
from wind.bundle import Bundle, Damaged
from wind.errors import Refused, Unavailable
from wind.records import Descriptor, Receipt
from wind.store import admission, loose_blobs, sessions, trace_rows
from wind.store import traces as trace_store
from wind.store.access import Caller
from wind.store.blobs import Key
from wind.store.database import Row, Store
from wind.store.schema import traces
from wind.store.search import index


class _Upload(Struct):
    caller: Caller
    session: Descriptor
    source: IO[bytes]
    bundle: Bundle
    key: Key


def put(
    store: Store,
    caller: Caller,
    source: IO[bytes],
    sha256: str,
    session: Descriptor | None = None,
    *,
    index_up_to: int = files.MAX_TRACE_BYTES,
) -> Receipt:
    """`session` stands in for the bundle's own descriptor.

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
        with loose_blobs.changing(store, messages.hashed(trace.conversation)):
            held = _store(store, upload)
        # Without a blob, there is no later chance to count what it used.
        is_due = sum(bundle.sizes.values()) <= index_up_to or not held["retained"]
        if is_due and held["revision"] == trace.revision and held["indexed"] != index.DONE:
            _index(store, held["id"], bundle)
    return Receipt(trace.id, held["revision"], sha256)


def _index(store: Store, trace_row: int, bundle: Bundle) -> None:
    try:
        index.add_trace(store, trace_row, bundle)
    except Unavailable:
        raise
    except Exception as error:  # Sending it again would not help, and it is safely stored.
        log.write(f"left {bundle.trace.id} unindexed: {errors.signature(error)}")


def _store(store: Store, upload: _Upload) -> Row:
    """The trace's row, of this revision or a later one."""
    held, retained = _admit(store, upload)
    if held and held["revision"] >= upload.key.revision:
        return held
    upload.bundle.verify()
    columns = trace_rows.columns(upload.bundle, upload.key)
    conversation = columns["conversation_hash"]
    with store.writing(conversation):
        loose_blobs.mark(store, upload.key, conversation)
    if retained:
        store.blobs.put(upload.key.path, upload.source)
    with store.writing(conversation):
        held, still_retained = _admit(store, upload)
        if not (retained and still_retained):
            columns |= trace_rows.without_content(columns)
        columns["session_id"] = sessions.enter(store, upload.caller, upload.session)
        if held:
            store.run(traces.update(**columns).where(traces.id == held["id"]))
        else:
            owner = {"organization_id": upload.key.organization, "owner_id": upload.caller.id}
            held = {"id": store.insert(traces, columns | owner)}
        removed = upload.bundle.trace.metadata.provenance.redactions
        trace_rows.save_redactions(store, held["id"], removed or {})
    return held | columns


def _admit(store: Store, upload: _Upload) -> tuple[Row | None, bool]:
    """If the caller may write it: the trace as it is held now, and whether content is kept."""
    caller, trace, key = upload.caller, upload.bundle.trace, upload.key
    retained = admission.admit(store, caller, upload.session, trace, key)
    held = store.row(traces.select().where(trace_store.named_by(key)))
    hint = f"keep this one with: wind flush --to-local {trace.id[:12]}"
    if held and held["owner_id"] != caller.id:
        raise Refused(f"trace {trace.id} belongs to someone else", hint=hint)
    if held and held["revision"] == trace.revision and held["sha256"] != key.sha256:
        raise Refused(f"the stream holds another revision {trace.revision} of it", hint=hint)
    return held, retained
