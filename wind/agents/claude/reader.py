"""Turns a Claude Code transcript into events, and tells its lines apart for a merge."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import msgspec

from wind.agents import tool_arguments
from wind.agents.claude import lines, subagents
from wind.agents.claude.lines import Line
from wind.agents.identity import ANONYMOUS, Identity, LineFormat
from wind.agents.reading import Spills, UnreadRows
from wind.agents.transcripts import TranscriptFiles
from wind.model import events
from wind.model.events import Event
from wind.model.records import Tokens

FORK_FILE = "wind-fork.json"  # Says where a fork's own lines begin, which the transcript may not.
_KNOWN_FILE = re.compile(
    rf"[^/]+\.jsonl|{subagents.FILE.pattern}|.+\.meta\.json|.+/(?:tool-results|model-calls)/.+"
)
_RESULT_LINE = re.compile(
    rb'\{[^{]*"message":\{"role":"user","content":\[\{(?:"tool_use_id":|"type":"tool_result")'
)
_SPILL = re.compile(
    r"<persisted-output>.{0,2000}?/([\w-]+/tool-results/[\w.-]+\.(?:txt|json))", re.S
)


def read(transcript: TranscriptFiles) -> Iterator[Event]:
    names = transcript.names()
    reader = Reader(transcript)
    for name in names:
        if "/" not in name and name.endswith(".jsonl"):
            reader.unread.file, rest = name, transcript.lines(name)
            if inherited := inherited_lines(transcript, name):
                yield from reader.thread(events.Thread(inherited=True), islice(rest, inherited))
            own = _without_results(rest) if transcript.only_counted else rest
            yield from reader.thread(events.Thread(), own)
    for thread, name in subagents.in_files(transcript):
        reader.unread.file = name
        yield from reader.thread(thread, transcript.lines(name))
    yield from reader.unread.report(names, _KNOWN_FILE)
    yield events.Summary(reader.version, reader.started_at, reader.ended_at, reader.title(names))


def fork_file(name: str) -> str:
    return f"{name.removesuffix('.jsonl')}/{FORK_FILE}"


def inherited_lines(transcript: TranscriptFiles, name: str) -> int:
    """Return how many of the file's first lines a fork copied from its parent."""
    count = lines.side_record(transcript, fork_file(name)).get("inherited_lines")
    return count if isinstance(count, int) and count > 0 else 0


def _without_results(raw_lines: Iterable[bytes]) -> Iterator[bytes]:
    """Skip tool results, the bulk of a transcript, but keep the last: it may date the end."""
    last = b""
    for raw in raw_lines:
        if _RESULT_LINE.match(raw):
            last = raw
        else:
            yield raw
    yield last


class Reader:
    def __init__(self, transcript: TranscriptFiles | None = None) -> None:
        """Set up a reader. With `transcript`, it reads spilled results from their side files."""
        self._spills = Spills(transcript)
        self.unread = UnreadRows()
        self._titles: dict[tuple[str, str], object] = {}  # By the row's type and conversation.
        self.version: str | None = None
        self.started_at: str | None = None
        self.ended_at: str | None = None
        self._earlier_responses: set[str] = set()

    def thread(self, thread: events.Thread, raw_lines: Iterable[bytes]) -> Iterator[Event]:
        yield thread
        responses: set[str] = set()
        for line in map(lines.parse, filter(bytes.strip, raw_lines)):
            if line.type == "assistant" and line.message:
                # A fork-type subagent's file repeats the response that launched it.
                if line.message.id not in self._earlier_responses:
                    responses.add(line.message.id or "")
                    yield from _assistant(line)
            elif line.type == "user":
                for block in line.blocks:
                    if block.type == "tool_result" and block.tool_use_id:
                        text = partial(self._result, block.content)
                        ok, time = not block.is_error, line.timestamp
                        yield events.ToolResult(block.tool_use_id, ok, text, time=time)
                if line.text or line.prompt_source:
                    yield from _user(line, in_subagent=thread.subagent is not None)
            elif line.attachment and line.attachment.type == "queued_command":
                if _is_human(line.attachment.origin):
                    yield events.Interjection(lines.text_of(line.attachment.prompt))
            elif line.subtype == "compact_boundary":
                yield events.Notice("compacted")
            elif line.type in lines.TITLES:
                self._titles[line.type, str(line.session_id)] = line.custom_title or line.ai_title
            elif line.type not in lines.BOOKKEEPING:
                self.unread.add(line.type)
            if line.type in ("user", "assistant") and not thread.inherited:
                self._observe(line)
        self._earlier_responses |= responses

    def title(self, names: list[str]) -> str | None:
        """Return the title of the conversation that has these files, never a fork's parent's."""
        own = [name.removesuffix(".jsonl") for name in names if "/" not in name]
        found = (self._titles.get((kind, one)) for kind in lines.TITLES for one in own)
        return next((one for one in found if isinstance(one, str) and one.strip()), None)

    def _result(self, content: msgspec.Raw) -> str:
        text = lines.text_of(content)
        spill = _SPILL.match(text)
        return (spill and self._spills.read(spill[1])) or text

    def _observe(self, line: Line) -> None:
        if time := line.timestamp:  # Lines are not in time order.
            self.started_at = min(self.started_at or time, time)
            if time >= (self.ended_at or time):
                self.ended_at = time
                if isinstance(line.version, str):
                    self.version = line.version


def _assistant(line: Line) -> Iterator[Event]:
    message = line.message
    if not (message and message.model) or message.model == lines.SYNTHETIC_MODEL:
        if line.is_api_error_message:
            yield events.Notice("failed", line.text)
        return
    for block in line.blocks:  # An allowlist, so that block types yet to come stay out.
        if block.type == "text" and block.text:
            yield events.AssistantText(block.text)
        elif block.type == "thinking" and block.thinking:
            yield events.Reasoning(block.thinking)
        elif block.type == "tool_use" and block.id and block.name:
            tool = tool_arguments.typed(block.name, partial(lines.arguments_of, block.input))
            server = _mcp_server(block.name)
            yield events.ToolCall(block.id, block.name, tool, server, line.timestamp)
    usage = message.usage or lines.Usage()
    yield events.Response(
        message.id or line.uuid or "",
        message.model,
        Tokens(
            usage.input_tokens,
            usage.output_tokens,
            usage.cache_creation_input_tokens,
            usage.cache_read_input_tokens,
        ),
        usage.service_tier,
        usage.speed or "standard",  # Claude Code's own default, which a cut response lacks.
        line.timestamp,
        final=message.stop_reason not in (None, "tool_use", "pause_turn"),
    )


def _user(line: Line, *, in_subagent: bool) -> Iterator[Event]:
    text = line.text
    if line.opens_turn:
        yield _prompt(line, text, in_subagent)
    elif not text or line.is_meta or line.is_compact_summary:
        return
    elif text.startswith(lines.INTERRUPTED):
        yield events.Notice("interrupted")
    elif text.startswith(lines.SHELL_INPUT):
        yield events.Notice("command", f"! {_tag(text, 'bash-input')}")
    elif text.startswith("<command-name>"):
        yield events.Notice("command", _slash_command(text))
    elif text.startswith("<local-command-stdout>"):
        yield events.Notice("output", _tag(text, "local-command-stdout"))
    elif in_subagent:
        yield events.Prompt(text, False, line.prompt_id, line.timestamp)


def _prompt(line: Line, text: str, in_subagent: bool) -> events.Prompt:
    if line.prompt_source:
        typed = _is_human(line.origin) if line.origin else line.prompt_source != "system"
    elif text.startswith(lines.SHELL_OUTPUT):
        text, typed = f"{_tag(text, 'bash-stdout')}\n{_tag(text, 'bash-stderr')}".strip(), False
    else:
        typed = line.origin is None or _is_human(line.origin)
    if text.startswith(lines.CUSTOM_COMMAND):
        text = _slash_command(text)
    text = re.sub(r"</?pasted_content[^<>\n]{0,80}>\n?", "", text).strip()
    return events.Prompt(text, typed and not in_subagent, line.prompt_id, line.timestamp)


def _is_human(origin: Any) -> bool:
    return isinstance(origin, dict) and origin.get("kind") == "human"


def _slash_command(text: str) -> str:
    return f"{_tag(text, 'command-name')} {_tag(text, 'command-args')}".strip()


def _tag(text: str, name: str) -> str:
    return text.partition(f"<{name}>")[2].rpartition(f"</{name}>")[0]


def _mcp_server(tool: str) -> str | None:
    """Return the MCP server's name as the tool's name spells it. It may itself hold `__`."""
    return tool.removeprefix("mcp__").rpartition("__")[0] if tool.startswith("mcp__") else None


class _Format(LineFormat):
    def identify(self, transcript: TranscriptFiles, name: str) -> Iterator[Identity]:
        for line in map(lines.parse, transcript.lines(name)):
            if line.uuid or line.timestamp:
                named = line.uuid and f"{line.uuid} {line.timestamp}"
                yield Identity(named, line.timestamp, line.starts_input)
            else:
                yield ANONYMOUS

    def gaps(self, transcript: TranscriptFiles) -> set[str]:
        present, parents = set(), set()
        for name in transcript.names():
            for line in map(lines.parse, transcript.lines(name) if "/" not in name else ()):
                present.add(line.uuid)
                if isinstance(line.parent_uuid, str):
                    parents.add(line.parent_uuid)
        return parents - present

    def is_rewritten(self, name: str) -> bool:
        return name.endswith((".meta.json", FORK_FILE))

    def inherited_lines(self, transcript: TranscriptFiles, name: str) -> int:
        return inherited_lines(transcript, name)

    def inheritance_record(self, name: str, count: int) -> dict[str, bytes]:
        record = msgspec.json.encode({"version": 1, "inherited_lines": count}) + b"\n"
        return {fork_file(name): record}


FORMAT = _Format()
