"""Builds rows as older versions of Claude Code and Codex, editors and gateways write them."""

import itertools
import json
import uuid
from datetime import UTC, datetime

from tests.support import reading

CLAUDE_USAGE = (
    "input_tokens",
    "output_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
)
_clock = itertools.count(1_750_000_000)


def stamp():
    return datetime.fromtimestamp(next(_clock), UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")


def wait(seconds):
    for _ in range(seconds):
        next(_clock)


def ordered_id():
    """A version 7 UUID, as Codex makes them."""
    return str(uuid.UUID(f"{next(_clock) * 1000:012x}7{uuid.uuid4().hex[13:]}"))


def text(words):
    return {"type": "text", "text": words}


def use(call, tool, **arguments):
    return {"type": "tool_use", "id": call, "name": tool, "input": arguments}


class Claude:
    """One chain of Claude Code's rows. `fields` go on every row."""

    def __init__(self, version="2.1.100", **fields):
        self.rows, self._last, self._fields = [], None, {"version": version, **fields}

    def add(self, kind, **fields):
        parent, self._last = self._last, str(uuid.uuid4())
        own = {"type": kind, **fields, "uuid": self._last, "timestamp": stamp()}
        self.rows.append({"parentUuid": parent, **self._fields, **own})
        return self

    def prompt(self, content, **fields):
        if self._fields["version"].startswith("2.1."):
            fields["promptId"] = str(uuid.uuid4())
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def answer(self, *blocks, used=(10, 5, 0, 0), row=None, **message):
        """One response: a row for each block, and each with the whole usage."""
        usage = dict(zip(CLAUDE_USAGE, used, strict=True)) | message.pop("usage", {})
        shared = {"id": uuid.uuid4().hex, "model": "sonnet", "stop_reason": "end_turn", **message}
        for block in blocks:
            content = [text(block) if isinstance(block, str) else block]
            self.add(
                "assistant", message=shared | {"usage": usage, "content": content}, **row or {}
            )
        return self

    def result(self, call, output="Done", **fields):
        content = [{"tool_use_id": call, "type": "tool_result", "content": output}]
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def read(self, **others):
        """Read it, with `others` as the files of its subagents."""
        beside = {f"c/subagents/agent-{name}.jsonl": one.rows for name, one in others.items()}
        return reading.read("claude", {"c.jsonl": self.rows, **beside})


class Codex:
    """A rollout from before `token_usage_record`."""

    def __init__(self, version="0.120.0", marks_turns=True, **header):
        self.id, self.rows, self.info, self.turn = ordered_id(), [], None, {}
        self._marks_turns = marks_turns
        self.add("session_meta", id=self.id, cli_version=version, **header)

    def add(self, kind, /, **payload):
        self.rows.append({"timestamp": stamp(), "type": kind, "payload": payload})
        return self

    def event(self, kind, /, **fields):
        return self.add("event_msg", type=kind, **fields)

    def item(self, kind, /, **fields):
        return self.add("response_item", type=kind, **fields)

    def prompt(self, words, model="gpt", **fields):
        if self._marks_turns:
            self.turn = {"turn_id": ordered_id()}
            self.event("task_started", **self.turn)
        return self.event("user_message", message=words, **fields).add("turn_context", model=model)

    def count(self, whole_input, cached, output):
        last = {"input_tokens": whole_input, "cached_input_tokens": cached, "output_tokens": output}
        before = self.info["total_token_usage"] if self.info else {}
        total = {key: count + before.get(key, 0) for key, count in last.items()}
        self.info = {"total_token_usage": total, "last_token_usage": last}
        return self.repeat()

    def repeat(self):
        return self.event("token_count", info=self.info)

    def answer(self, words, *used):
        """One request: the earlier figures again, the answer, and then the new figures."""
        return self.repeat().event("agent_message", message=words).count(*used)

    def record(self, whole_input, cached, output):
        usage = {
            "input_tokens": whole_input,
            "cached_input_tokens": cached,
            "output_tokens": output,
        }
        self.add("token_usage_record", **self.turn, response_id="r", model="gpt", usage=usage)
        return self.count(whole_input, cached, output)

    def call(self, name, arguments, output):
        call = uuid.uuid4().hex
        self.item("function_call", name=name, arguments=json.dumps(arguments), call_id=call)
        return self.item("function_call_output", call_id=call, output=output)

    def replay(self, parent):
        self.rows += [row | {"timestamp": stamp()} for row in parent.rows]
        self.info = parent.info
        return self

    def read(self, *subagents):
        files = {f"rollout-2026-01-05T09-00-00-{x.id}.jsonl": x.rows for x in (self, *subagents)}
        return reading.read("codex", files)


def of(kind, conversation):
    return [event for event in conversation if isinstance(event, kind)]


def spent(tally):
    """Each model's input, output, cache writes, cache reads and responses."""
    return {
        model: (use.input, use.output, use.cache_write or 0, use.cache_read, use.responses)
        for model, use in tally.models(with_turns=False).items()
    }
