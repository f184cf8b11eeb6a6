"""Writes a trace in the Agent Trajectory Interchange Format (ATIF), version 1.7."""

import json
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from wind.agents import totals
from wind.handoff.source import Source
from wind.model import events
from wind.model.records import Json, Tokens, utc
from wind.util import files

FILE = "trajectory.json"
VERSION = "ATIF-v1.7"
OPEN_STEPS = 100  # How many of the latest steps are held, for the results that are yet to come.
MAX_DEPTH = 20

_EMPTY = {"source": "system", "message": "Nothing of this conversation was recorded."}


def write(source: Source, folder: Path) -> list[str]:
    """Write the trajectory into `folder`, and return the file's name."""
    with source.opened() as bundle, tempfile.TemporaryFile() as scratch:
        # A first reading finds each response's final counts, and which call began each subagent.
        counted, launches = totals.Totals(), {}
        for event in source.events(bundle):
            counted.add(event)
            if isinstance(event, events.Thread) and event.subagent and event.launched_by:
                launches[event.launched_by] = event.subagent
        main = _Trajectory(None, counted.main, launches, scratch)
        trajectories: dict[str | None, _Trajectory] = {None: main}
        current = main
        for event in source.events(bundle):
            if isinstance(event, events.Thread):
                current.close()
                if event.subagent not in trajectories:
                    child = _Trajectory(event.subagent, counted.subagents, launches, scratch)
                    trajectories[event.subagent] = child
                    _parent(child, trajectories.values()).adopt(child)
                current = trajectories[event.subagent]
                current.is_copied = event.inherited
            else:
                current.add(event)
        current.close()
        with files.replacing(folder / FILE) as out:
            out.writelines(main.encoded(source))
    return [FILE]


class _Trajectory:
    """One thread's steps. Those that are complete wait in `scratch`, so that memory stays flat."""

    def __init__(
        self, name: str | None, tally: totals.Tally, launches: dict[str, str], scratch: IO[bytes]
    ) -> None:
        self.name, self.depth, self.is_copied = name, 0, False
        self.launched: set[str] = set()
        self._uncounted, self._launches, self._scratch = tally.responses, launches, scratch
        self._children: list[_Trajectory] = []
        self._spans: list[files.Span] = []
        self._used: list[Tokens] = []
        self._open: deque[Json] = deque()
        self._step_of: dict[tuple[str, str], Json] = {}  # By the id of a call or of a response.
        self._forming: Json | None = None  # What the model has said since its last response.

    def adopt(self, child: "_Trajectory") -> None:
        child.depth = self.depth + 1
        self._children.append(child)

    def add(self, event: events.Event) -> None:
        match event:
            case events.Prompt(text=text, typed=typed, time=time):
                self._append(_step("user" if typed or self.name else "system", text, time))
            case events.Interjection(text=text):
                self._append(_step("user", text))
            case events.Notice(kind=kind, text=text):
                step = _step("user" if kind == "command" else "system", text)
                self._append(step | {"extra": {"kind": kind}})
            case events.AssistantText(text=text):
                self._gather({"message": text})
            case events.Reasoning(text=text):
                self._gather({"reasoning_content": text})
            case events.ToolCall():
                self._add_call(event)
            case events.ToolResult():
                self._add_result(event)
            case events.Response():
                self._add_response(event)

    def close(self) -> None:
        self._settle()
        self._flush(0)

    def encoded(self, source: Source) -> Iterator[bytes]:
        metadata = source.trace.metadata
        harness = metadata.provenance.harness
        agent = {"name": harness.name, "version": harness.version or "unknown"}
        if not self._spans:
            self._append(dict(_EMPTY))
            self.close()
        metrics = _metrics(totals.summed(self._used))
        final = {key if key == "extra" else f"total_{key}": n for key, n in metrics.items()}
        head = {
            "schema_version": VERSION,
            "session_id": source.trace.conversation,
            "trajectory_id": self.name or source.trace.id,
            "agent": agent
            | ({"model_name": metadata.model} if metadata.model and not self.name else {}),
            "final_metrics": final | {"total_steps": len(self._spans)},
        }
        yield _json(head)[:-1] + b', "steps": ['
        for number, (start, end) in enumerate(self._spans):
            self._scratch.seek(start)
            yield b",\n"[not number :] + self._scratch.read(end - start)
        for number, child in enumerate(self._children):
            yield b",\n" if number else b'\n], "subagent_trajectories": [\n'
            yield from child.encoded(source)
        yield b"\n]}\n"

    def _add_call(self, call: events.ToolCall) -> None:
        named = {"tool_call_id": call.id, "function_name": call.name}
        content: Json = {"tool_calls": [named | {"arguments": call.tool().fields}]}
        if subagent := self._launches.get(call.id):
            self.launched.add(subagent)
            reference = {"subagent_trajectory_ref": [{"trajectory_id": subagent}]}
            content["results"] = [{"source_call_id": call.id, **reference}]
        self._step_of["call", call.id] = self._gather(content)

    def _add_result(self, event: events.ToolResult) -> None:
        result: Json = {"content": event.text()} | ({} if event.ok else {"extra": {"failed": True}})
        if (step := self._step_of.get(("call", event.call))) is None:
            self._append(_step("system", "", event.time) | {"results": [result]})
            return
        results = step.setdefault("results", [])
        launch = next((one for one in results if one["source_call_id"] == event.call), None)
        if launch and "content" not in launch:
            launch |= result
        else:
            results.append({"source_call_id": event.call, **result})

    def _add_response(self, response: events.Response) -> None:
        """Give what was gathered to its response's step. Some agents write a response in parts."""
        content, self._forming = self._forming or {}, None
        if (step := self._step_of.get(("response", response.id))) is None:
            step = _step("agent", "", response.time) | {"model_name": response.model}
            if not self.is_copied and (final := self._uncounted.pop(response.id, None)):
                step["metrics"] = _metrics(final.tokens)
                self._used.append(final.tokens)
            self._step_of["response", response.id] = step
            self._append(step)
        _join(step, content)
        for call in content.get("tool_calls", ()):
            self._step_of["call", call["tool_call_id"]] = step

    def _gather(self, content: Json) -> Json:
        if "message" in content and self._forming and "results" in self._forming:
            self._settle()  # It answers those results, though no response was recorded between.
        self._forming = self._forming or _step("agent", "")
        return _join(self._forming, content)

    def _settle(self) -> None:
        if forming := self._forming:
            self._forming = None
            self._append(forming)

    def _append(self, step: Json) -> None:
        self._settle()
        self._open.append(step)
        self._flush(OPEN_STEPS)

    def _flush(self, keep: int) -> None:
        while len(self._open) > keep:
            step = self._open.popleft()
            self._step_of = {key: one for key, one in self._step_of.items() if one is not step}
            if results := step.pop("results", None):
                step["observation"] = {"results": results}
            if self.is_copied:
                step["is_copied_context"] = True
            start = self._scratch.seek(0, 2)
            length = self._scratch.write(_json({"step_id": len(self._spans) + 1, **step}))
            self._spans.append((start, start + length))


def _parent(child: _Trajectory, every: Iterable[_Trajectory]) -> _Trajectory:
    main, *others = every
    launchers = (one for one in others if child.name in one.launched and one.depth < MAX_DEPTH)
    return next(launchers, main)


def _step(source: str, message: str, time: str | None = None) -> Json:
    return {"source": source, "message": message} | ({"timestamp": at} if (at := utc(time)) else {})


def _join(step: Json, content: Json) -> Json:
    for key in ("message", "reasoning_content"):
        if content.get(key):
            step[key] = "\n\n".join(filter(None, [step.get(key), content[key]]))
    for key in ("tool_calls", "results"):
        if key in content:
            step.setdefault(key, []).extend(content[key])
    return step


def _metrics(used: Tokens) -> Json:
    """Convert to ATIF's counts, whose prompt includes both cache figures."""
    written = used.cache_write
    counts = {
        "prompt_tokens": totals.sum_known([used.input, written, used.cache_read]),
        "completion_tokens": used.output,
        "cached_tokens": used.cache_read,
        "extra": None if written is None else {"cache_creation_input_tokens": written},
    }
    return {key: count for key, count in counts.items() if count is not None}


def _json(value: Json) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")
