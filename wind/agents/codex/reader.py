"""Turns Codex's rollouts into events, and tells their lines apart for a merge."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from itertools import chain, groupby
from pathlib import Path

from msgspec import Raw, Struct

from wind.agents.codex import lines
from wind.agents.codex.lines import (
    Header,
    Inheritance,
    Item,
    Line,
    Payload,
    Usage,
    text_of,
    value_of,
)
from wind.agents.codex.rollouts import age
from wind.agents.identity import Identity, LineFormat
from wind.agents.reading import may_be_record
from wind.agents.tool_arguments import command_line, typed
from wind.agents.transcripts import TranscriptFiles
from wind.model import events
from wind.model.events import Event
from wind.model.records import Json, Tokens, rfc3339
from wind.model.tools import Tool

_TOOL_OF_ITEM = {
    "CommandExecution": "exec_command",
    "FileChange": "apply_patch",
    "ImageView": "view_image",
    "ImageGeneration": "image_generation",
    "WebSearch": "web_search",
    "SubAgentActivity": "spawn_agent",
}
_NAMED_BY_ITEM = ("McpToolCall", "DynamicToolCall", "CollabAgentToolCall")
ITEMS = (*_TOOL_OF_ITEM, *_NAMED_BY_ITEM)
_WITH_OUTPUT = ("CommandExecution", "FileChange", "McpToolCall")

# An output has no flag for failure. These are Codex's own wordings, at its start.
_FAILED = re.compile(
    r"(?:.*\n){0,2}(?:Process exited with code|Exit code:) -?[1-9]"
    r"|aborted|unsupported |failed to |unable to |[\w ]{1,40} (?:failed|rejected)\b"
)
_STILL_RUNNING = re.compile(r"(?:.*\n){0,2}Process running with session ID")


def read(transcript: TranscriptFiles) -> Iterator[Event]:
    names = [name for name in transcript.names() if name.endswith(".jsonl")]
    headers = {name: lines.header(next(transcript.lines(name), b"")) for name in names}
    reader = Reader()
    version = None
    for name in sorted(names, key=lambda name: (not headers[name].is_main, age(Path(name)))):
        header = headers[name]
        version = version or header.cli_version
        parsed = map(lines.parse, filter(may_be_record, transcript.lines(name)))
        for inherited, stretch in groupby(parsed, Inheritance(header).covers):
            if header.is_main:
                yield from reader.thread(events.Thread(inherited=inherited), stretch)
            elif not inherited:  # A subagent's file replays its parent, which was already read.
                yield from reader.thread(reader.subagent(header), stretch)
    for thread, call in reader.launches.items():
        if thread not in reader.subagents:  # Its file is gone, and it still counts.
            yield events.Thread(thread, launched_by=call)
    yield events.Summary(version, reader.started_at, reader.ended_at)


class Reader:
    """A reader that keeps the state shared by a conversation's threads."""

    def __init__(self) -> None:
        self.started_at: str | None = None
        self.ended_at: str | None = None
        self.launches: dict[str, str] = {}  # A subagent's id, and the call that started it.
        self.subagents: set[str] = set()
        self.call_ids: set[str] = set()

    def subagent(self, header: Header) -> events.Thread:
        title = header.agent_path or header.agent_nickname or ""
        return events.Thread(header.id, title, launched_by=self.launches.get(header.id))

    def thread(self, thread: events.Thread, parsed: Iterable[Line]) -> Iterator[Event]:
        if thread.subagent not in self.subagents:
            yield thread
        if thread.subagent:
            self.subagents.add(thread.subagent)
        thread_reader = _ThreadReader(self, thread)
        held: list[Event] = []
        for line in parsed:
            held += thread_reader.add(line)
            if thread_reader.calls.are_final:
                yield from held
                held = []
            if (time := line.timestamp) and not (thread.inherited or line.is_about_thread):
                self.started_at = min(self.started_at or time, time)
                self.ended_at = max(self.ended_at or time, time)
        yield from chain(held, thread_reader.close())


class _ThreadReader:
    """A reader that turns one thread's lines into events."""

    def __init__(self, reader: Reader, thread: events.Thread) -> None:
        self._typed = thread.subagent is None
        self.calls = Calls(reader.call_ids, {} if thread.inherited else reader.launches)
        self._turn: str | None = None
        self._has_prompt = False
        self._early: list[Event] = []  # A compaction can come ahead of its turn's prompt.
        self._called = False
        self._tier: str | None = None
        self._goal: str | None = None

    def add(self, line: Line) -> Iterator[Event]:
        kind, payload, item = line.kind, line.payload, line.payload.item
        if kind == "task_started":
            yield from self.close()
            self._turn = payload.turn_id
        elif kind in lines.ENDINGS:
            yield from self._end(line)
        elif kind == "UserMessage" and self._has_prompt and self._turn:
            text = text_of(item.content)
            yield events.Interjection(text) if self._typed else events.Notice("output", text)
        elif kind == "UserMessage":
            yield from self._prompt(line, text_of(item.content), typed=self._typed)
        elif kind == "agent_message" and self._has_prompt:  # From another agent.
            yield events.Notice("output", text_of(payload.content))
        elif kind == "agent_message":
            yield from self._prompt(line, text_of(payload.content), typed=False)
        elif kind in ("AgentMessage", "Plan", "Reasoning", *lines.CALLS):
            if self._turn and not self._has_prompt:  # Codex went on by itself, as for a goal.
                yield from self._prompt(line, "", typed=False)
            yield from self._from_model(line)
        elif kind in lines.OUTPUTS:
            yield from self.calls.answered(payload, line.timestamp)
        elif item.source == "user_shell":
            yield events.Notice("command", f"! {command_line(item.command)}")
            yield events.Notice("output", text_of(item.aggregated_output))
        elif kind in ITEMS:
            yield from self.calls.finished(payload)
        elif kind == "token_usage_record":
            yield from self._response(line)
        elif kind == "ContextCompaction":
            yield events.Notice("compacted")
        elif kind == "thread_settings_applied":
            self._tier = lines.string_in(payload.thread_settings, "service_tier")
        elif (goal := lines.string_in(payload.goal, "objective")) and goal != self._goal:
            self._goal = goal
            yield events.Notice("command", f"/goal {goal}")

    def close(self) -> Iterator[Event]:
        yield from self._early
        yield from self.calls.abandoned()
        self._turn, self._has_prompt, self._early, self._called = None, False, [], False

    def _prompt(self, line: Line, text: str, *, typed: bool) -> Iterator[Event]:
        yield events.Prompt(text.strip(), typed, self._turn, line.timestamp)
        yield from self._early
        self._has_prompt, self._early = True, []

    def _from_model(self, line: Line) -> Iterator[Event]:
        item = line.payload.item
        if line.kind in lines.CALLS:
            self._called = True
            yield from self.calls.requested(line.payload, line.timestamp)
        elif item.type == "Reasoning":
            if text := text_of(item.summary_text):
                yield events.Reasoning(text)
        elif text := text_of(item.content, item.text):
            yield events.AssistantText(text)

    def _response(self, line: Line) -> Iterator[Event]:
        payload = line.payload
        response = events.Response(  # Each is written once, and some providers repeat their ids.
            f"{payload.response_id} {payload.turn_id} {line.ordinal or line.timestamp}",
            payload.model or "unknown",
            _tokens(payload.usage or Usage()),
            self._tier,
            time=line.timestamp,
            final=not self._called,
        )
        self._called = False
        if self._turn and not self._has_prompt:
            self._early.append(response)
        else:
            yield response

    def _end(self, line: Line) -> Iterator[Event]:
        # A fork begins by ending a turn of its parent's.
        interrupted = line.kind == "turn_aborted" and self._turn is not None
        yield from self.close()
        if interrupted:
            yield events.Notice("interrupted")
        elif error := line.payload.error:
            message = error.get("message") if isinstance(error, dict) else error
            yield events.Notice("failed", message if isinstance(message, str) else "")


def _tokens(usage: Usage) -> Tokens:
    """Convert Codex's usage to wind's, whose input count leaves out both cache figures."""
    cached = (usage.cached_input_tokens or 0) + (usage.cache_write_input_tokens or 0)
    fresh = None if usage.input_tokens is None else max(usage.input_tokens - cached, 0)
    return Tokens(
        fresh, usage.output_tokens, usage.cache_write_input_tokens, usage.cached_input_tokens
    )


class _Direct(Struct):
    call: events.ToolCall
    finished: Payload | None = None  # The line that holds its item.


class _Script(Struct):
    source: Raw
    has_items: bool = False


def is_script(request: Payload) -> bool:
    """Tell whether it is code mode's `exec`, or the `wait` that collects a slow one's output."""
    return request.name in ("exec", "wait") and request.namespace in (None, "functions")


class Calls:
    """One thread's tool calls. `taken` holds the ids used so far: some providers repeat theirs."""

    def __init__(self, taken: set[str], launches: dict[str, str]) -> None:
        self._taken = taken
        self._launches = launches
        self._unanswered: dict[str, _Direct] = {}
        self._answered: dict[str, str] = {}
        self._scripts: dict[str, _Script] = {}

    @property
    def are_final(self) -> bool:
        """Tell whether the calls yielded so far are final, with no item left to correct them."""
        return all(direct.finished for direct in self._unanswered.values())

    def requested(self, request: Payload, time: str | None) -> Iterator[Event]:
        if not (request.call_id and request.name):
            return
        if is_script(request):
            self._scripts[request.call_id] = _Script(request.input)
            return
        name, server = request.name, None
        if request.namespace and request.namespace.startswith("mcp__"):
            name = f"{request.namespace.removesuffix('__')}__{name}"
        if name.startswith("mcp__"):
            server = name.removeprefix("mcp__").rpartition("__")[0]
        tool = typed(name, partial(_requested_input, request.arguments, request.input))
        call = events.ToolCall(self._unique(request.call_id), name, tool, server, time=time)
        self._unanswered[request.call_id] = _Direct(call)
        yield call

    def finished(self, line: Payload) -> Iterator[Event]:
        item = line.item
        if item.type == "SubAgentActivity" and item.kind != "started":
            return
        server = item.server if item.type == "McpToolCall" else None
        if direct := self._unanswered.get(item.id):
            direct.finished, call = line, direct.call.id
            if isinstance(server, str):  # The request spells it without its punctuation.
                direct.call.name, direct.call.mcp_server = _name(item), server
            elif item.type == "FileChange":
                direct.call.tool = _tool(item)
        elif item.id in self._answered:
            call = self._answered[item.id]
        else:
            call = self._unique(item.id)
            for script in self._scripts.values():
                script.has_items = True
            server = server if isinstance(server, str) else None
            began = _time(line.started_at_ms)
            yield events.ToolCall(call, _name(item), _tool(item), server, time=began)
        if _name(item) == "spawn_agent":
            started = item.receiver_thread_ids or [item.agent_thread_id]
            self._launches |= {thread: call for thread in started if isinstance(thread, str)}
        if item.type in _WITH_OUTPUT or not (direct or item.id in self._answered):
            yield _result(call, line, partial(_output, item))

    def answered(self, output: Payload, time: str | None) -> Iterator[Event]:
        if script := self._scripts.pop(output.call_id or "", None):
            yield from _script_notices(script, output.output)
        elif direct := self._unanswered.pop(output.call_id or "", None):
            self._answered[output.call_id or ""] = direct.call.id
            yield from _direct_result(direct, output.output, time)

    def abandoned(self) -> Iterator[Event]:
        """Give up on the calls that are unanswered at a turn's end, since they never will be."""
        for script in self._scripts.values():
            if not script.has_items and (source := text_of(script.source)):
                yield events.Notice("command", source)
        self._answered |= {name: direct.call.id for name, direct in self._unanswered.items()}
        self._scripts, self._unanswered = {}, {}

    def _unique(self, call: str) -> str:
        if call in self._taken:
            call = f"{call}#{len(self._taken)}"
        self._taken.add(call)
        return call


def _result(call: str, line: Payload, text: Callable[[], str]) -> events.ToolResult:
    ok = line.item.status in (None, "completed")
    return events.ToolResult(call, ok, text, _duration_ms(line), time=_time(line.completed_at_ms))


def _direct_result(direct: _Direct, output: Raw, time: str | None) -> Iterator[Event]:
    call, text = direct.call.id, partial(text_of, output)
    if line := direct.finished:
        if line.item.type not in _WITH_OUTPUT:
            yield _result(call, line, text)
    elif _STILL_RUNNING.match(message := text()) and direct.call.name == "exec_command":
        yield events.Notice("output", message)  # Its result comes with its item, if ever.
    else:
        yield events.ToolResult(call, not _FAILED.match(message), text, time=time)


def _script_notices(script: _Script, output: Raw) -> Iterator[Event]:
    """Yield a script and its output, but only if it failed or no item shows what it did."""
    if script.has_items and b"Script failed" not in bytes(memoryview(output)[:80]):
        return
    if source := text_of(script.source):
        yield events.Notice("command", source)
    yield events.Notice("output", text_of(output))


def _name(item: Item) -> str:
    if item.type == "McpToolCall":
        return f"mcp__{item.server}__{item.tool}"
    if item.type == "CollabAgentToolCall" and item.tool == "wait":
        return "wait_agent"
    if item.source == "unified_exec_interaction":
        return "write_stdin"
    return _TOOL_OF_ITEM.get(item.type) or str(item.tool)


def _tool(item: Item) -> Callable[[], Tool]:
    return typed(_name(item), partial(_input, item))


def _input(item: Item) -> Json:
    if item.type == "CommandExecution":
        return {"command": command_line(item.command)}
    if isinstance(changes := value_of(item.changes), dict):
        return {"file_path": "\n".join(changes), "changes": changes}
    if isinstance(arguments := value_of(item.arguments), dict):
        return arguments
    described = {"query": item.query, "file_path": item.path, "prompt": item.prompt}
    return {key: value for key, value in described.items() if value}


def _requested_input(arguments: Raw, free_form: Raw) -> Json:
    text = text_of(arguments, free_form)
    value = value_of(text)
    if not isinstance(value, dict):
        return {"input": text} if text else {}
    return {"command" if key == "cmd" else key: one for key, one in value.items()}


def _output(item: Item) -> str:
    whole = text_of(item.aggregated_output)
    return whole or text_of(item.stdout, item.stderr, item.result, item.error)


def _time(milliseconds: int | None) -> str | None:
    with suppress(ValueError, OverflowError, OSError):
        return rfc3339(datetime.fromtimestamp(milliseconds / 1000, UTC)) if milliseconds else None
    return None


def _duration_ms(line: Payload) -> int | None:
    item, began, ended = line.item, line.started_at_ms, line.completed_at_ms
    if item.status == "declined" or item.type == "SubAgentActivity":  # Neither has a run time.
        return None
    if began and ended:
        return ended - began
    match item.duration:
        case {"secs": int(seconds), "nanos": int(nanos)}:
            return seconds * 1000 + nanos // 1_000_000
    return None


class _Format(LineFormat):
    def identify(self, transcript: TranscriptFiles, name: str) -> Iterator[Identity]:
        between_turns = True
        for number, line in enumerate(map(lines.parse, transcript.lines(name))):
            kind, time = line.kind, line.timestamp
            if number == 0 and kind == "session_meta":
                # A partial capture has a bare header, with no time, in the place of the real one.
                yield Identity("header", progress=bool(time))
                continue
            resumes = between_turns and kind == "thread_settings_applied"
            opens_turn = resumes or kind == "task_started"
            between_turns = kind in lines.ENDINGS or (between_turns and not opens_turn)
            named = f"{line.ordinal} {time} {kind} {line.payload.turn_id}"
            yield Identity(None if line.ordinal is None else named, time, opens_turn)

    def gaps(self, transcript: TranscriptFiles) -> set[str]:
        missing = set()
        for name in transcript.names():
            present = {line.ordinal or 0 for line in map(lines.parse, transcript.lines(name))}
            missing |= {f"{name} {n - 1}" for n in present if n and n - 1 not in present}
        return missing


FORMAT = _Format()
