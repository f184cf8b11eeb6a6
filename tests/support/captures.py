"""Made-up turns in each agent's format, and captures of any of them, packed by the real code."""

import io
import json
from dataclasses import dataclass
from datetime import UTC, datetime

from wind.agents import registry
from wind.agents.transcripts import Part, Selection
from wind.capture import packing, provenance
from wind.capture.provenance import Saved
from wind.model.bundle import Bundle
from wind.model.records import rfc3339
from wind.scrub.scrubber import Scrubber

START = 1_800_000_000


@dataclass
class Turn:
    number: int  # From 1. Turns are a minute apart.
    prompt: str
    output: str = "ok"

    def seconds(self, step=0):
        return START + 60 * self.number + step

    def time(self, step=0):
        return rfc3339(datetime.fromtimestamp(self.seconds(step), UTC))


def secret(rng):
    """It has no shape of its own, so only a capture that knows it cuts it."""
    return f"quince-{rng.randrange(16**5):05x}-medlar-{rng.randrange(1000, 9999)}"


def numbered(*numbers):
    return [Turn(number, f"Prompt {number}") for number in numbers]


def claude(turn):
    n, spill = turn.number, f"c/tool-results/r{turn.number}.txt"

    def line(step, kind, content, parent=None, **extra):
        message = {"role": kind, "content": content}
        if kind == "assistant":
            message |= {"id": f"m{n}-{step}", "model": "opus", "usage": {"output_tokens": n}}
        ids = {"uuid": f"u{n}-{step}", "parentUuid": parent, "timestamp": turn.time(step)}
        return {"type": kind, **ids, "message": message, **extra}

    call = {"type": "tool_use", "id": f"t{n}", "name": "Bash", "input": {"command": "make"}}
    result = {"type": "tool_result", "tool_use_id": f"t{n}", "content": turn.output}
    return {
        "c.jsonl": [
            {"type": "mode", "mode": "normal"},
            line(0, "user", turn.prompt, f"u{n - 1}-3" if n > 1 else None, promptSource="typed"),
            line(1, "assistant", [call], f"u{n}-0"),
            line(2, "user", [result], f"u{n}-1"),
            line(3, "assistant", "Done.", f"u{n}-2"),
            {"type": "last-prompt", "lastPrompt": turn.output, "leafUuid": f"u{n}-3"},
        ],
        f"c/subagents/agent-{(n + 1) // 2}.jsonl": [
            line(4, "user", "Look"),
            line(5, "assistant", turn.output),
        ],
        spill: [f"{turn.output}\nend"],
    }


def codex(turn):
    n = turn.number
    said = {"type": "UserMessage", "content": [{"type": "text", "text": turn.prompt}]}
    payloads = [
        ("event_msg", {"type": "task_started"}),
        ("event_msg", {"type": "item_completed", "item": said}),
        ("response_item", {"type": "function_call", "name": "sh", "call_id": f"t{n}"}),
        ("token_usage_record", {"model": "gpt", "usage": {"output_tokens": n}}),
        ("response_item", {"type": "function_call_output", "call_id": f"t{n}"}),
        ("event_msg", {"type": "task_complete", "last_agent_message": turn.output}),
    ]
    return {
        "rollout-c.jsonl": [
            {
                "timestamp": turn.time(step),
                "ordinal": 6 * n - 5 + step,
                "type": kind,
                "payload": {**payload, "turn_id": f"turn{n}"},
            }
            for step, (kind, payload) in enumerate(payloads)
        ]
    }


def opencode(turn):
    n, began = turn.number, turn.seconds() * 1000
    answer = {"role": "assistant", "modelID": "kimi", "tokens": {"output": n}}
    state = {"status": "completed", "output": turn.output, "time": {"start": 1, "end": 2}}
    tool = {"type": "tool", "tool": "bash", "callID": f"t{n}", "state": state}
    rows = [
        ("message", f"u{n}", None, {"role": "user", "time": {"created": began}}),
        ("part", f"p{n}", f"u{n}", {"type": "text", "text": turn.prompt}),
        ("message", f"a{n}", None, {**answer, "time": {"created": began + 1}}),
        ("part", f"q{n}", f"a{n}", tool),
    ]
    return {
        "c.jsonl": [dict(zip(("type", "id", "message_id", "data"), x, strict=True)) for x in rows]
    }


def cursor(turn):
    call = {"type": "tool_use", "name": "Shell", "input": {"command": turn.output}}
    hooks = [
        {"hook_event_name": "beforeSubmitPrompt", "prompt": turn.prompt},
        {"hook_event_name": "postToolUse", "tool_name": "Shell", "tool_use_id": f"t{turn.number}"},
        {"hook_event_name": "stop", "input_tokens": 1, "output_tokens": turn.number},
    ]
    about = {"generation_id": f"g{turn.number}", "model": "composer"}
    return {
        "c.jsonl": [
            {"role": "user", "message": {"content": turn.prompt}},
            {"role": "assistant", "message": {"content": [call]}},
            {"role": "assistant", "message": {"content": "Done."}},
        ],
        "c/wind-hooks.jsonl": [
            {"time": float(turn.seconds(step)), "pid": 1, "entry": about | hook}
            for step, hook in enumerate(hooks)
        ],
    }


WRITERS = {"claude": claude, "codex": codex, "opencode": opencode, "cursor": cursor}
HEADERS = {
    "codex": {"rollout-c.jsonl": [{"type": "session_meta", "ordinal": 0, "payload": {"id": "c"}}]},
    "opencode": {"c.jsonl": [{"type": "session", "id": "c"}]},
}


def files_of(agent, turns):
    found = {}
    for written in [HEADERS.get(agent, {}), *map(WRITERS[agent], turns)]:
        for name, lines in written.items():
            text = "".join(x if isinstance(x, str) else json.dumps(x) + "\n" for x in lines)
            found[name] = found.get(name, b"") + text.encode()
    return found


def pack(out, session, agent, files, *, revision=1, known=(), is_partial=False, **metadata):
    adapter = registry.get(agent)
    parts = [Part.of_bytes(name, data) for name, data in files.items()]

    def describe(totals):
        described = provenance.metadata(adapter.harness, totals, [], Saved(), partial=is_partial)
        for name, value in metadata.items():
            setattr(described, name, value)
        return described

    return packing.Packer(
        selection=Selection(parts, is_partial),
        scrubber=Scrubber(known=known),
        agent=adapter,
        session=session,
        conversation="c",
        revision=revision,
        describe=describe,
    ).pack(out)


def capture(*arguments, **options):
    """The bytes of the bundle that `pack` writes."""
    pack(out := io.BytesIO(), *arguments, **options)
    return out.getvalue()


def opened(data):
    return Bundle(io.BytesIO(data))


def contents(bundle):
    return {name: b"".join(bundle.chunks(name)) for name in bundle.names()}
