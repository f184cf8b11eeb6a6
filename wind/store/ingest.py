"""Takes a bundle into the store, once, however often and by whomever it is sent."""

from datetime import datetime
from typing import IO

import msgspec

from wind import log, records
from wind.agents import events, registry
from wind.bundle import Bundle, Damaged
from wind.errors import Forgotten, Refused
from wind.records import Descriptor, Receipt
from wind.store import sessions
from wind.store.access import Caller
from wind.store.blobs import Key
from wind.store.database import Row, Store, now
from wind.store.schema import tombstones, traces

OPENING_LENGTH = 200


def put(
    store: Store, caller: Caller, source: IO[bytes], sha256: str, session: Descriptor | None = None
) -> Receipt:
    """`session` stands in for the bundle's own descriptor."""
    bundle = Bundle(source)
    trace, session = bundle.trace, session or bundle.session
    harness = trace.metadata.provenance.harness.name
    if (trace.id, trace.session) != (
        records.trace_id(session.id, harness, trace.conversation),
        session.id,
    ):
        raise Damaged("its id does not fit its session and conversation")
    key = Key(caller.organization_id, trace.id, trace.revision, sha256)

    _, held = _admit(store, caller, session, bundle, key)
    if held and held["revision"] > trace.revision:
        return Receipt(trace.id, held["revision"], sha256)
    if not (held and held["revision"] == trace.revision and store.blobs.exists(key)):
        bundle.verify()
        columns = _columns(bundle, sha256)
        # The blob comes first: a row must never name a blob that a crash could lose.
        store.blobs.put(key, source)
        try:
            with store.writing():
                session_row, held = _admit(store, caller, session, bundle, key)
                if held is None:
                    columns["session_id"] = session_row or sessions.create(store, caller, session)
                    owner = {"organization_id": caller.organization_id, "owner_id": caller.id}
                    store.run(traces.insert(**columns, **owner))
                elif held["revision"] < trace.revision:
                    store.run(traces.update(**columns).where(traces.id == held["id"]))
        except (Refused, Forgotten):
            store.blobs.delete(key)
            raise
    latest = max(trace.revision, held["revision"] if held else 0)
    store.blobs.delete_earlier(msgspec.structs.replace(key, revision=latest))
    return Receipt(trace.id, latest, sha256)


def is_forgotten(store: Store, owner_id: int, harness: str, conversation: str) -> bool:
    buried = tombstones.select(tombstones.owner_id).where(
        tombstones.owner_id == owner_id,
        tombstones.harness == harness,
        tombstones.conversation == conversation,
    )
    return store.row(buried) is not None


def _admit(
    store: Store, caller: Caller, session: Descriptor, bundle: Bundle, key: Key
) -> tuple[int | None, Row | None]:
    """The session's row and the trace as it is held now, if `caller` may write it."""
    trace = bundle.trace
    if is_forgotten(store, caller.id, trace.metadata.provenance.harness.name, trace.conversation):
        raise Forgotten(f"trace {trace.id} was forgotten", hint="no copy of it can be stored")
    session_row = sessions.admit(store, caller, session)
    held = store.row(
        traces.select(traces.id, traces.owner_id, traces.revision, traces.sha256).where(
            traces.organization_id == caller.organization_id, traces.uid == trace.id
        )
    )
    hint = f"keep this one with: wind flush --to-local {trace.id[:12]}"
    if held and held["owner_id"] != caller.id:
        raise Refused(f"trace {trace.id} belongs to someone else", hint=hint)
    if held and held["revision"] == trace.revision and held["sha256"] != key.sha256:
        raise Refused(
            f"the stream already holds another revision {trace.revision} of this trace",
            hint=hint,
        )
    return session_row, held


def _columns(bundle: Bundle, sha256: str) -> Row:
    trace = bundle.trace
    return {
        "uid": trace.id,
        "revision": trace.revision,
        "sha256": sha256,
        "harness": trace.metadata.provenance.harness.name,
        "conversation": trace.conversation,
        "ended_at": _sortable(trace.metadata.ended_at),
        "received_at": now(),
        "opening": log.best_effort("a trace's opening", lambda: _opening(bundle)) or "",
        "document": msgspec.json.encode(bundle.document).decode(),
    }


def _sortable(time: str | None) -> str:
    try:
        return records.rfc3339(datetime.fromisoformat(time or ""))
    except (ValueError, OverflowError):
        return now()


def _opening(bundle: Bundle) -> str | None:
    agent = registry.for_harness(bundle.trace.metadata.provenance.harness.name)
    inherited = False
    for event in agent.read(bundle) if agent else ():
        if isinstance(event, events.Thread):
            inherited = event.inherited
        elif isinstance(event, events.Prompt) and event.typed and not inherited:
            return " ".join(event.text[: OPENING_LENGTH * 4].split())[:OPENING_LENGTH]
    return None
