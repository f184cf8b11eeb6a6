"""Uploads made by hand, for what the real client would never send."""

import hashlib
import io
import json
import uuid

from wind import bundle, records
from wind.records import Descriptor, Harness, Metadata, Provenance, Trace


def session(visibility="organization", **fields):
    return Descriptor(str(uuid.uuid4()), "Title", visibility, "example.com/app", "url", **fields)


def transcript(text):
    line = {"type": "user", "promptSource": "sdk", "message": {"content": text}}
    return json.dumps(line).encode() + b"\n"


def make(
    descriptor, *, conversation="c", revision=1, files=None, sizes=None, harness="claude-code"
):
    """The trace's id, and its bundle. `sizes` replaces the sizes that the bundle declares."""
    trace_id = records.trace_id(descriptor.id, harness, conversation)
    metadata = Metadata(provenance=Provenance(1, Harness(harness)))
    out = io.BytesIO()
    with bundle.Writer(out) as writer:
        for name, blocks in (files or {"c.jsonl": [transcript("Hello")]}).items():
            writer.add(name, blocks)
        writer.sizes |= sizes or {}
        writer.seal(descriptor, Trace(trace_id, revision, descriptor.id, conversation, metadata))
    return trace_id, out.getvalue()


def put(client, trace_id, data, **headers):
    headers = {"Wind-Sha256": hashlib.sha256(data).hexdigest(), **headers}
    return client.put(f"/v1/traces/{trace_id}", content=data, headers=headers)
