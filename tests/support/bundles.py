"""Uploads made by hand, for what the real client would never send."""

import hashlib
import io
import json
import uuid

from wind.model import bundle, records
from wind.model.records import Descriptor, Harness, Metadata, Provenance, Trace

PROJECT = "example.com/app"


def session(visibility="organization", title="Title", project=PROJECT, **fields):
    return Descriptor(str(uuid.uuid4()), title, visibility, project, "url", **fields)


def transcript(text):
    line = {"type": "user", "promptSource": "sdk", "message": {"content": text}}
    return json.dumps(line).encode() + b"\n"


def exchange(prompt, answer="Done.", model="opus", tokens=7):
    """The files of a conversation of one turn."""
    usage = {"input_tokens": tokens, "output_tokens": 1}
    content = [{"type": "text", "text": answer}]
    message = {"id": str(uuid.uuid4()), "model": model, "content": content, "usage": usage}
    response = json.dumps({"type": "assistant", "message": message}).encode() + b"\n"
    return {"c.jsonl": [transcript(prompt), response]}


def make(
    descriptor,
    *,
    conversation="c",
    revision=1,
    files=None,
    sizes=None,
    harness="claude-code",
    **known,
):
    """The trace's id, and its bundle. `sizes` replaces the sizes that the bundle declares."""
    trace_id = records.trace_id(descriptor.id, harness, conversation)
    metadata = Metadata(**{"provenance": Provenance(1, Harness(harness)), **known})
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
