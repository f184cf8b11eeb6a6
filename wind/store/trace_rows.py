"""Builds a trace's rows, apart from its index."""

from collections import Counter

import msgspec

from wind.agents import registry
from wind.agents.totals import Totals
from wind.attribution import made_commits
from wind.merge import documents
from wind.model import events, messages, numbering, records
from wind.model.bundle import MAX_ENVELOPE_BYTES, Bundle
from wind.model.records import Provenance, Trace
from wind.store import titles
from wind.store.attribution import trace_index
from wind.store.database import Row, Store, now
from wind.store.engines.blobs import Key
from wind.store.schema import redactions
from wind.util import log
from wind.util.errors import TooLarge

OPENING_LENGTH = 200


def columns(bundle: Bundle, key: Key) -> Row:
    """Return the columns of a trace that is all in the blob `key`, and is not indexed yet."""
    blob = {"sha256": key.sha256, "blob_revision": None, "head": None}
    return described(bundle) | blob | {"indexed": ""} | derived(bundle, None)


def described(bundle: Bundle) -> Row:
    """Return the columns that the sender's document gives."""
    trace, metadata = bundle.trace, bundle.trace.metadata
    known = metadata.provenance
    identity = known.identity or records.Identity()
    return {
        "uid": trace.id,
        "revision": trace.revision,
        "retained": True,
        "harness": known.harness.name,
        "conversation_hash": messages.hashed(trace.conversation),
        "branch": metadata.branch or "",
        "person": " ".join(filter(None, [identity.name, identity.email and f"<{identity.email}>"])),
        "connection": known.billing.connection if known.billing else None,
        "api_key_present": known.billing.api_key_present if known.billing else None,
        "started_at": records.utc(metadata.started_at),
        "ended_at": ended_at(trace),
        "received_at": now(),
    }


def derived(bundle: Bundle, counted: Totals | None) -> Row:
    """Return the columns that depend on the readers. `counted` overrides the sender's totals."""
    recounted = counted and log.best_effort("totals", lambda: _recounted(bundle, counted))
    document = recounted or msgspec.json.encode(bundle.document)
    known = msgspec.json.decode(document, type=Trace).metadata.provenance
    source = (known.session and known.session.continues) or ""
    return counts_in(document) | {
        "reader_version": registry.READER_VERSION,
        "opening": log.best_effort("a trace's opening", lambda: _opening(bundle)) or "",
        "name": titles.tidy((counted and counted.summary.title) or ""),
        "continues": source if records.is_id(source) else None,
    }


def counts_in(document: bytes) -> Row:
    known = msgspec.json.decode(document, type=Trace).metadata.provenance
    return {
        "models": " ".join(
            (known.models or {}) | (known.subagents.models if known.subagents else {})
        ),
        "turns": trace_index.plausible(known.session.turns if known.session else None),
        "document": document.decode(),
    }


def _recounted(bundle: Bundle, counted: Totals) -> bytes:
    """Encode the bundle's document with these totals. The bundle stays as it was sent."""
    metadata = msgspec.convert(bundle.document["metadata"], records.Metadata)
    known = metadata.provenance
    counted.write_to(known, set(known.mcp_servers or ()))
    known.harness.version = known.harness.version or counted.summary.harness_version
    metadata.model = metadata.model or next(iter(known.models or ()), None)
    known.session = known.session or records.Shape()
    agent = registry.for_harness(known.harness.name)
    if agent and metadata.commits and known.session.turns != counted.main.turns:
        metadata.commits = made_commits.renumbered(metadata.commits, agent.read(bundle))
    known.session.turns = counted.main.turns
    document = msgspec.json.encode(documents.with_metadata(bundle.document, metadata))
    if len(document) > MAX_ENVELOPE_BYTES:
        raise TooLarge("the trace's metadata is too large", hint="go on in a new conversation")
    return document


def ended_at(trace: Trace) -> str:
    """Return the end time, at most now: a fast clock must not top lists or delay retention."""
    return min(records.utc(trace.metadata.ended_at) or now(), now())


def without_content(row: Row) -> Row:
    """Return the column values that strip a trace's content, and any field unknown to wind."""
    trace = msgspec.json.decode(row["document"], type=Trace)
    whole = trace.metadata
    trace.metadata = records.Metadata(
        model=whole.model,
        repository=whole.repository,
        started_at=whole.started_at,
        ended_at=whole.ended_at,
        provenance=whole.provenance,
    )
    document = msgspec.json.encode(trace).decode()
    blank = {"branch": "", "opening": "", "name": "", "blob_revision": None, "head": None}
    return blank | {"retained": False, "document": document}


def save_redactions(store: Store, trace_row: int, known: Provenance | None) -> None:
    """Save a row for each name, and one for the rest of each kind.

    A row stays marked as rotated until it counts more secrets.
    """
    unnamed = Counter(known.redactions if known else None)
    counts: dict[tuple[str, str | None], int] = {}
    for finding in (known and known.findings) or ():
        counts[finding.kind, finding.name] = finding.count
        unnamed[finding.kind] -= finding.count
    counts |= {(kind, None): count for kind, count in unnamed.items()}
    its = redactions.trace_id == trace_row
    marks = {
        (row["kind"], row["count"], row["name"]): (row["rotated_at"], row["rotated_by"])
        for row in store.rows(redactions.select().where(its))
    }
    rows = [
        (trace_row, kind, count, name, *marks.get((kind, count, name), (None, None)))
        for (kind, name), count in counts.items()
        if trace_index.plausible(count)
    ]
    store.delete(redactions, "trace_id", trace_row)
    store.insert_all(redactions, rows)


def _opening(bundle: Bundle) -> str | None:
    agent = registry.for_harness(bundle.trace.metadata.provenance.harness.name)
    for _, thread, event in numbering.numbered(agent.read(bundle) if agent else ()):
        if isinstance(event, events.Prompt) and event.typed and not thread.inherited:
            start = event.text[: OPENING_LENGTH * 4].encode(errors="replace").decode()
            return " ".join(start.split())[:OPENING_LENGTH]
    return None
