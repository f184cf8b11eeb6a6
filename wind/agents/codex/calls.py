"""Matches Codex's tool requests with their items and outputs, and yields calls and results."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

from msgspec import Raw, Struct

from wind.agents.codex.lines import Item, Payload, string_in, text_of, value_of
from wind.agents.tool_arguments import command_line, typed
from wind.model import events
from wind.model.events import Event
from wind.model.records import Json, rfc3339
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
_EXITED = re.compile(
    r"(?:(?:Command|Chunk ID|Wall time): .*\n){0,3}(?:Process exited with code|Exit code:) "
    r"(-?\d{1,10})(?:(?:\n.*){0,2}?\nOutput:)?\n?"
)
_FAILED = re.compile(
    r"aborted|unsupported |failed to |unable to |[\w ]{1,40} (?:failed|rejected)\b"
)
_STILL_RUNNING = re.compile(r"(?:.*\n){0,3}Process running with session ID")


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
        # Some versions write a web search as a response item, some as an item, and some as both.
        self._lone_searches = 0  # Response items less items, in this turn.

    @property
    def are_final(self) -> bool:
        """Tell whether the calls yielded so far are final, with no item left to correct them."""
        return not self._unanswered or all(one.finished for one in self._unanswered.values())

    def requested(self, request: Payload, time: str | None) -> Iterator[Event]:
        name = "shell" if request.type == "local_shell_call" else request.name
        if not (request.call_id and name):
            return
        if is_script(request):
            self._scripts[request.call_id] = _Script(request.input)
            return
        server = None
        if request.namespace and request.namespace.startswith("mcp__"):
            name = f"{request.namespace.removesuffix('__')}__{name}"
        if name.startswith("mcp__"):
            server = name.removeprefix("mcp__").rpartition("__")[0]
        tool = typed(name, partial(_requested_input, request))
        call = events.ToolCall(self._unique(request.call_id), name, tool, server, time=time)
        self._unanswered[request.call_id] = _Direct(call)
        yield call

    def searched(self, search: Payload, time: str | None) -> Iterator[Event]:
        self._lone_searches += 1
        if self._lone_searches > 0:
            call = self._unique(search.id or "search")
            tool = typed("web_search", partial(_search_input, search.action))
            yield events.ToolCall(call, "web_search", tool, time=time)
            yield events.ToolResult(call, search.status != "failed", str, time=time)

    def finished(self, line: Payload) -> Iterator[Event]:
        item = line.item
        if item.type == "SubAgentActivity" and item.kind != "started":
            return
        if item.type == "WebSearch" and item.id not in self._unanswered:
            self._lone_searches -= 1
            if self._lone_searches >= 0:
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
            if direct.call.name == "spawn_agent" and not direct.finished:
                thread = string_in(text_of(output.output), "agent_id")
                self._launches |= {thread: direct.call.id} if thread else {}

    def abandoned(self) -> Iterator[Event]:
        """Give up on the calls that are unanswered at a turn's end, since they never will be."""
        for script in self._scripts.values():
            if not script.has_items and (source := text_of(script.source)):
                yield events.Notice("command", source)
        self._answered |= {name: direct.call.id for name, direct in self._unanswered.items()}
        self._scripts, self._unanswered, self._lone_searches = {}, {}, 0

    def _unique(self, call: str) -> str:
        if call in self._taken:
            call = f"{call}#{len(self._taken)}"
        self._taken.add(call)
        return call


def _result(call: str, line: Payload, text: Callable[[], str]) -> events.ToolResult:
    code = line.item.exit_code if isinstance(line.item.exit_code, int) else None
    ok = line.item.status == "completed" if line.item.status else not code
    return events.ToolResult(call, ok, text, _duration_ms(line), _time(line.completed_at_ms), code)


def _direct_result(direct: _Direct, output: Raw, time: str | None) -> Iterator[Event]:
    call, text = direct.call.id, partial(text_of, output)
    if line := direct.finished:
        if line.item.type not in _WITH_OUTPUT:
            yield _result(call, line, text)
    elif _STILL_RUNNING.match(message := text()) and direct.call.name == "exec_command":
        yield events.Notice("output", message)  # Its result comes with its item, if ever.
    else:
        printed, code = _unwrapped(message)
        ok = not _FAILED.match(printed) if code is None else code == 0
        yield events.ToolResult(call, ok, printed.__str__, time=time, exit_code=code)


def _unwrapped(output: str) -> tuple[str, int | None]:
    """Split an output into what the command printed, and its exit code."""
    if exited := _EXITED.match(output):
        return output[exited.end() :], int(exited[1])
    match value_of(output) if output.startswith("{") else None:
        case {"output": str(printed), "metadata": {"exit_code": int(code)}}:
            return printed, code
    return output, None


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
    if item.type == "WebSearch" and (search := _search_input(item.action)):
        return search
    described = {"query": item.query, "file_path": item.path, "prompt": item.prompt}
    return {key: value for key, value in described.items() if value}


def _search_input(action: object) -> Json:
    if not isinstance(action, dict):
        return {}
    several = action["queries"] if isinstance(action.get("queries"), list) else []
    queries = dict.fromkeys(str(one) for one in (action.get("query"), *several) if one)
    described = {"query": "\n".join(queries)} | {key: action.get(key) for key in ("url", "pattern")}
    return {key: value for key, value in described.items() if value}


def _requested_input(request: Payload) -> Json:
    text = text_of(request.arguments, request.input)
    value = request.action or value_of(text)
    if not isinstance(value, dict):
        return {"input": text} if text else {}
    return {"command" if key == "cmd" else key: one for key, one in value.items()}


def _output(item: Item) -> str:
    if item.type == "ImageGeneration":  # Its result is the picture's bytes.
        return "[image]"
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
