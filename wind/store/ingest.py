"""Takes a bundle into the store, once, however often and by whomever it is sent."""

from typing import IO

import msgspec

from wind import log, messages, records
from wind.agents import events, numbering, registry
from wind.bundle import Bundle, Damaged
from wind.errors import Forgotten, Refused
from wind.records import Descriptor, Json, Receipt
from wind.store import sessions, tombstones
from wind.store.access import Caller
from wind.store.blobs import Key
from wind.store.database import Row, Store, now
from wind.store.schema import traces
from wind.store.search import index

OPENING_LENGTH = 200

# What is left of a trace's metadata in a project that retains no content.
_COUNTS_AND_TIMES = ("model", "repository", "started_at", "ended_at", "provenance")


def put(
    store: Store, caller: Caller, source: IO[bytes], sha256: str, session: Descriptor | None = None
) -> Receipt:
    """`session` stands in for the bundle's own descriptor.

    The receipt waits for the index, so a client's retry also finishes what a crash cut short.
    """
    bundle = Bundle(source)
    trace, session = bundle.trace, session or bundle.session
    harness = trace.metadata.provenance.harness.name
    fitting_id = records.trace_id(session.id, harness, trace.conversation)
    if (trace.id, trace.session) != (fitting_id, session.id):
        raise Damaged("its id does not fit its session and conversation")
    key = Key(caller.organization_id, trace.id, trace.revision, sha256)

    _, held = _admit(store, caller, session, bundle, key)
    if held is None or held["revision"] < trace.revision:
        held = _write(store, caller, session, source, bundle, key)
    if held["revision"] == trace.revision and held["indexed"] != index.DONE:
        index.add_trace(store, held["id"], bundle)
    store.blobs.delete_earlier(msgspec.structs.replace(key, revision=held["revision"]))
    return Receipt(trace.id, held["revision"], sha256)


def _write(
    store: Store, caller: Caller, session: Descriptor, source: IO[bytes], bundle: Bundle, key: Key
) -> Row:
    bundle.verify()
    retained = sessions.would_retain_content(store, caller, session)
    columns = _columns(bundle, key, retained)
    if retained:  # The blob comes first: a row must never name a blob that a crash could lose.
        store.blobs.put(key, source)
    try:
        with store.writing():
            session_row, held = _admit(store, caller, session, bundle, key)
            if held is None:
                columns["session_id"] = session_row or sessions.create(store, caller, session)
                owner = {"organization_id": caller.organization_id, "owner_id": caller.id}
                return columns | {"id": store.run(traces.insert(**columns, **owner))}
            if held["revision"] >= key.revision:
                return held
            store.run(traces.update(**columns).where(traces.id == held["id"]))
            return held | columns
    except (Refused, Forgotten):
        store.blobs.delete(key)
        raise


def _admit(
    store: Store, caller: Caller, session: Descriptor, bundle: Bundle, key: Key
) -> tuple[int | None, Row | None]:
    """The session's row and the trace as it is held now, if `caller` may write it."""
    trace = bundle.trace
    if tombstones.covers(store, caller.id, messages.hashed(trace.conversation)):
        raise Forgotten(f"trace {trace.id} was forgotten", hint="no copy of it can be stored")
    session_row = sessions.admit(store, caller, session)
    same = (traces.organization_id == caller.organization_id) & (traces.uid == trace.id)
    held = store.row(traces.select().where(same))
    hint = f"keep this one with: wind flush --to-local {trace.id[:12]}"
    if held and held["owner_id"] != caller.id:
        raise Refused(f"trace {trace.id} belongs to someone else", hint=hint)
    if held and held["revision"] == trace.revision and held["sha256"] != key.sha256:
        raise Refused(f"the stream holds another revision {trace.revision} of it", hint=hint)
    return session_row, held


def _columns(bundle: Bundle, key: Key, retained: bool) -> Row:
    trace, metadata = bundle.trace, bundle.trace.metadata
    billing = metadata.provenance.billing
    identity = metadata.provenance.identity or records.Identity()
    opening = log.best_effort("a trace's opening", lambda: _opening(bundle)) if retained else None
    document = bundle.document if retained else _without_content(bundle.document)
    return {
        "uid": trace.id,
        "revision": trace.revision,
        "sha256": key.sha256,
        "retained": retained,
        "indexed": "",
        "harness": metadata.provenance.harness.name,
        "conversation_hash": messages.hashed(trace.conversation),
        "branch": (retained and metadata.branch) or "",
        "person": " ".join(filter(None, [identity.name, identity.email and f"<{identity.email}>"])),
        "connection": billing.connection if billing else None,
        "api_key_present": billing.api_key_present if billing else None,
        "ended_at": records.utc(metadata.ended_at) or now(),
        "received_at": now(),
        "opening": opening or "",
        "document": msgspec.json.encode(document).decode(),
    }


def _without_content(document: Json) -> Json:
    kept = {key: value for key, value in document["metadata"].items() if key in _COUNTS_AND_TIMES}
    return document | {"metadata": kept}


def _opening(bundle: Bundle) -> str | None:
    agent = registry.for_harness(bundle.trace.metadata.provenance.harness.name)
    for _, thread, event in numbering.numbered(agent.read(bundle) if agent else ()):
        if isinstance(event, events.Prompt) and event.typed and not thread.inherited:
            start = event.text[: OPENING_LENGTH * 4].encode(errors="replace").decode()
            return " ".join(start.split())[:OPENING_LENGTH]
    return None
