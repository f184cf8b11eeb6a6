"""Made-up Claude Code conversations, delivered straight to a server."""

import io
import json
import uuid
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta

import msgspec

from tests.support import bundles
from wind.model import bundle, records
from wind.model.api import Note
from wind.model.messages import hashed


class Talk:
    def __init__(self, model="model-a", began=None, scale=1):
        self.id = str(uuid.uuid4())
        self.model, self.scale = model, scale
        self.began = self.clock = began or datetime.now(UTC) - timedelta(hours=2)
        self.lines = []
        self.files = {f"{self.id}.jsonl": self.lines}
        self.turns, self.tools, self.used = 0, Counter(), defaultdict(Counter)
        self.last_call = None

    def prompt(self, text, **fields):
        self.turns += 1
        return self._line("user", {"content": text}, promptSource="typed", **fields)

    def say(self, text):
        return self._respond({"type": "text", "text": text})

    def think(self, text):
        return self._respond({"type": "thinking", "thinking": text})

    def call(self, name, arguments, result="", *, ok=True):
        self.last_call = f"toolu_{uuid.uuid4().hex}"
        self.tools[name] += 1
        self._respond({"type": "tool_use", "id": self.last_call, "name": name, "input": arguments})
        block = {"type": "tool_result", "tool_use_id": self.last_call, "content": result}
        return self._line("user", {"content": [block | {"is_error": not ok}]})

    def subagent(self, title, talk, name=None):
        """`talk` is what the last call started."""
        stem = f"{self.id}/subagents/agent-{name or talk.id[:8]}"
        self.files[f"{stem}.jsonl"] = talk.lines
        self.files[f"{stem}.meta.json"] = [{"description": title, "toolUseId": self.last_call}]
        return self

    def deliver(self, client, session, provenance=(), **metadata):
        """The trace's id. `provenance` and `metadata` add to what the conversation itself says."""
        milliseconds = (self.clock - self.began) // timedelta(milliseconds=1)
        known = {
            "version": 1,
            "harness": {"name": "claude-code", "version": "2.1.358"},
            "models": self.used,
            "tools": self.tools,
            "session": {"turns": self.turns, "duration_ms": milliseconds},
            **dict(provenance),
        }
        metadata |= {"started_at": self.began.isoformat(), "ended_at": self.clock.isoformat()}
        trace_id = records.trace_id(session.id, known["harness"]["name"], self.id)
        document = {"id": trace_id, "revision": 1, "session": session.id, "conversation": self.id}
        document["metadata"] = metadata | {"provenance": known}
        out = io.BytesIO()
        with bundle.Writer(out) as writer:
            for name, lines in self.files.items():
                writer.add(name, map(_encoded, lines))
            writer.seal(session, msgspec.convert(document, records.Trace))
        bundles.put(client, trace_id, out.getvalue()).raise_for_status()
        return trace_id

    def _respond(self, block):
        counts = {"input": 40, "output": 310, "cache_write": 900, "cache_read": 9000}
        counts = {name: count * self.scale for name, count in counts.items()}
        self.used[self.model].update(counts, responses=1)
        usage = {
            "input_tokens": counts["input"],
            "output_tokens": counts["output"],
            "cache_creation_input_tokens": counts["cache_write"],
            "cache_read_input_tokens": counts["cache_read"],
        }
        message = {"id": uuid.uuid4().hex, "model": self.model, "usage": usage, "content": [block]}
        return self._line("assistant", message)

    def _line(self, kind, message, **fields):
        self.clock += timedelta(seconds=19)
        record = {"type": kind, "timestamp": records.rfc3339(self.clock), **fields}
        self.lines.append(record | {"message": {"role": kind, **message}})
        return self


def session(title="Title", project="example.com/team/app", visibility="organization", **fields):
    return records.Descriptor(str(uuid.uuid4()), title, visibility, project, "url", **fields)


def note(client, descriptor, text):
    note = Note(uuid.uuid4().hex, descriptor, text, datetime.now(UTC).isoformat())
    client.post("/v1/notes", content=msgspec.json.encode(note)).raise_for_status()


def add_searching_turn(client, descriptor, queries, within=None, *, said=None, **record):
    """The turn's id. `within` gives the agent's ids for the conversation and the turn."""
    conversation, turn = within or (uuid.uuid4().hex, "turn")
    ids = {"session_id": hashed(conversation), "turn_id": hashed(turn)}
    for query in queries:
        asked = {"query": query, "limit": 8, "session": descriptor, "call": ids | {"text": said}}
        client.post("/v1/search", content=msgspec.json.encode(asked)).raise_for_status()
    record = {"harness": "claude-code", "status": "completed", "steps": [], **ids, **record}
    return client.post("/v1/turns", json=record).raise_for_status().json()["id"]


def _encoded(line):
    return line if isinstance(line, bytes) else json.dumps(line).encode() + b"\n"
