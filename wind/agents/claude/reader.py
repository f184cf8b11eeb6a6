"""Turns a Claude Code transcript into events, and tells its lines apart for a merge."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import msgspec

from wind.agents import tool_arguments
from wind.agents.claude import lines, subagents
from wind.agents.claude.lines import Attachment, Block, Line, Message
from wind.agents.claude.responses import Responses
from wind.agents.identity import ANONYMOUS, Identity, LineFormat
from wind.agents.reading import Spills, UnreadRows
from wind.agents.transcripts import TranscriptFiles
from wind.model import events
from wind.model.events import Event

FORK_FILE = "wind-fork.json"  # Says where a fork's own lines begin, which the transcript may not.
_KNOWN_FILE = re.compile(
    rf"[^/]+\.jsonl|{subagents.FILE.pattern}|.+\.meta\.json|.+/(?:tool-results|model-calls)/.+"
)
_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use")
_EMPTY_BLOCKS = ("redacted_thinking", "fallback")
_RESULT_LINE = re.compile(
    rb'\{[^{]*+(?<="message":)\{"role":"user","content":\[\{'
    rb'(?:"tool_use_id":|"type":"tool_result")'
)
_SPILL = re.compile(
    r"<persisted-output>.{0,2000}?/([\w-]+/tool-results/[\w.-]+\.(?:txt|json))", re.S
)


def read(transcript: TranscriptFiles) -> Iterator[Event]:
    names = transcript.names()
    reader = Reader(transcript)
    for name in names:
        if "/" not in name and name.endswith(".jsonl"):
            yield from _main_file(reader, transcript, name)
    for thread, name in reader.subagents.in_files(transcript):
        reader.unread.file = name
        yield from reader.thread(thread, transcript.lines(name))
    yield from reader.unread.report(names, _KNOWN_FILE)
    yield events.Summary(reader.version, reader.started_at, reader.ended_at, reader.title(names))


def _main_file(reader: "Reader", transcript: TranscriptFiles, name: str) -> Iterator[Event]:
    reader.unread.file, rest = name, transcript.lines(name)
    if inherited := inherited_lines(transcript, name):
        yield from reader.thread(events.Thread(inherited=True), islice(rest, inherited))
    own = _without_results(rest, reader.subagents) if transcript.only_counted else rest
    yield from reader.thread(events.Thread(), own)
    # A page cuts the main thread short, so it may have stopped ahead of the first sidechain.
    if reader.saw_sidechain or subagents.may_have_sidechains(transcript.lines(name)):
        own = islice(transcript.lines(name), inherited, None)
        for thread, raw_lines in reader.subagents.in_sidechains(own):
            yield from reader.thread(thread, raw_lines)


def fork_file(name: str) -> str:
    return f"{name.removesuffix('.jsonl')}/{FORK_FILE}"


def inherited_lines(transcript: TranscriptFiles, name: str) -> int:
    """Return how many of the file's first lines a fork copied from its parent."""
    count = lines.side_record(transcript, fork_file(name)).get("inherited_lines")
    return count if isinstance(count, int) and count > 0 else 0


def _without_results(raw_lines: Iterable[bytes], launched: subagents.Subagents) -> Iterator[bytes]:
    """Skip tool results, the bulk of a transcript.

    Keep the last, which may date the end, and any that may be a subagent's, which has tokens.
    """
    last = b""
    for raw in raw_lines:
        if _RESULT_LINE.match(raw) and not launched.unanswered:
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
        self.subagents = subagents.Subagents()
        self.saw_sidechain = False
        self._responses = Responses()

    def thread(self, thread: events.Thread, raw_lines: Iterable[bytes]) -> Iterator[Event]:
        yield thread
        in_subagent = thread.subagent is not None
        self._responses.start_thread(self.subagents.last_usage.get(thread.subagent))
        for line in map(lines.parse, filter(bytes.strip, raw_lines)):
            if line.is_sidechain and not in_subagent:
                self.saw_sidechain = True
                continue
            if line.type == "assistant" and line.message:
                yield from self._assistant(line, line.message)
            elif line.type == "user":
                yield from self._user(line, in_subagent)
            elif line.attachment and line.attachment.type == "queued_command":
                yield _queued(line.attachment, in_subagent)
            elif line.subtype == "compact_boundary":
                yield events.Notice("compacted")
            elif line.type in lines.TITLES:
                self._titles[line.type, str(line.session_id)] = line.custom_title or line.ai_title
            elif line.type not in lines.BOOKKEEPING:
                self.unread.add(line.type)
            if line.type in ("user", "assistant") and not thread.inherited:
                self._observe(line)

    def title(self, names: list[str]) -> str | None:
        """Return the title of the conversation that has these files, never a fork's parent's."""
        own = [name.removesuffix(".jsonl") for name in names if "/" not in name]
        found = (self._titles.get((kind, one)) for kind in lines.TITLES for one in own)
        return next((one for one in found if isinstance(one, str) and one.strip()), None)

    def _assistant(self, line: Line, message: Message) -> Iterator[Event]:
        if message.model in (None, "", lines.SYNTHETIC_MODEL):
            if line.is_api_error_message:
                yield events.Notice("failed", line.text)
            return
        if not (responses := self._responses.of(line, message)):
            return
        for block in line.blocks:  # An allowlist, so that block types yet to come stay out.
            if block.type == "text":
                if block.text:
                    yield events.AssistantText(block.text)
            elif block.type == "thinking":
                if block.thinking:
                    yield events.Reasoning(block.thinking)
            elif block.type in _CALLS and block.id and block.name:
                if block.name in subagents.TOOLS:
                    self.subagents.see_call(block.id, block.input)
                tool = tool_arguments.typed(block.name, partial(lines.arguments_of, block.input))
                server = _mcp_server(block.name)
                yield events.ToolCall(block.id, block.name, tool, server, line.timestamp)
            elif block.type.endswith("_tool_result") and block.tool_use_id:
                yield _server_result(block.tool_use_id, block, line.timestamp)
            elif block.type not in _EMPTY_BLOCKS:
                self.unread.add(block.type)
        yield from responses

    def _user(self, line: Line, in_subagent: bool) -> Iterator[Event]:
        has_more = bool(line.prompt_source)
        for block in line.blocks:
            if block.type == "tool_result" and block.tool_use_id:
                if block.tool_use_id in self.subagents.unanswered:
                    self.subagents.see_result(block.tool_use_id, line.tool_use_result)
                text, ok = partial(self._result, block.content), not block.is_error
                yield events.ToolResult(block.tool_use_id, ok, text, time=line.timestamp)
            else:
                has_more = True
        if has_more and line.opens_turn:
            self._responses.start_turn()
            yield _prompt(line, in_subagent)
        elif has_more and (event := _aside(line, in_subagent)):
            yield event

    def _result(self, content: msgspec.Raw) -> str:
        text = lines.text_of(content)
        spill = _SPILL.match(text)
        return (spill and self._spills.read(spill[1])) or text

    def _observe(self, line: Line) -> None:
        if time := line.timestamp:  # Lines are not in time order.
            if time <= (self.started_at or time):
                self.started_at = time
            if time >= (self.ended_at or time):
                self.ended_at = time
                if isinstance(line.version, str):
                    self.version = line.version


def _server_result(call: str, block: Block, time: str | None) -> events.ToolResult:
    """Read the result of a tool that the API ran itself, such as an advisor or a web search."""
    match lines.value_of(block.content):
        case {"error_code": code}:
            return events.ToolResult(call, False, str(code).__str__, time=time)
        case {"text": str(text)} | {"stdout": str(text)}:
            pass
        case {"type": kind}:  # Encrypted, or of no use to a reader.
            text = f"[{kind}]"
        case _:
            text = lines.text_of(block.content)
    return events.ToolResult(call, not block.is_error, text.__str__, time=time)


def _prompt(line: Line, in_subagent: bool) -> events.Prompt:
    text = lines.words_of(line.blocks)
    if not text and line.text:
        text, typed = line.text, False
    elif text.startswith(lines.SHELL_OUTPUT) and not line.prompt_source:
        text, typed = f"{_tag(text, 'bash-stdout')}\n{_tag(text, 'bash-stderr')}".strip(), False
    elif line.origin:
        typed = _is_human(line.origin)
    elif line.prompt_source:
        typed = line.prompt_source != "system"
    else:
        typed = not text.startswith(lines.AUTOMATIC)
    if text.startswith(lines.CUSTOM_COMMAND):
        text = _slash_command(text)
    return events.Prompt(_unpasted(text), typed and not in_subagent, line.prompt_id, line.timestamp)


def _queued(queued: Attachment, in_subagent: bool) -> Event:
    """Read what joined a running turn. Only some versions say who it came from."""
    text = _unpasted(lines.words_of(queued.prompt))
    is_own = queued.is_meta or in_subagent or text.startswith(lines.AUTOMATIC)
    looks_typed = queued.command_mode in (None, "prompt") and not is_own
    typed = _is_human(queued.origin) if queued.origin else looks_typed
    return events.Interjection(text) if typed else events.Notice("output", text)


def _aside(line: Line, in_subagent: bool) -> Event | None:
    """Read a user's line that opens no turn."""
    text = lines.words_of(line.blocks)
    if line.is_compact_summary:
        return events.Notice("summary", text)
    if not text or line.is_meta:
        return None
    if lines.INTERRUPTED.fullmatch(text):
        return events.Notice("interrupted")
    if text.startswith(lines.SHELL_INPUT):
        return events.Notice("command", f"! {_tag(text, 'bash-input')}")
    if text.startswith(lines.MEMORY_INPUT):
        return events.Notice("command", f"# {_tag(text, 'user-memory-input')}")
    if text.startswith("<command-name>"):
        return events.Notice("command", _slash_command(text))
    if printed := re.match(r"<(local-command-std(?:out|err)|bash-stderr)>", text):
        return events.Notice("output", _tag(text, printed[1]))
    if in_subagent:
        return events.Prompt(text, False, line.prompt_id, line.timestamp)
    return None if text.startswith("/") else events.Notice("output", text)  # Its tags follow.


def _unpasted(text: str) -> str:
    return re.sub(r"</?pasted_content[^<>\n]{0,80}>\n?", "", text).strip()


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

    def main_file(self, transcript: TranscriptFiles) -> str | None:
        mains = [name for name in transcript.names() if "/" not in name]
        if len(mains) != 1 or subagents.may_have_sidechains(transcript.lines(mains[0])):
            return None
        return mains[0]

    def begins_turn(self, raw: bytes) -> bool:
        return not _RESULT_LINE.match(raw) and lines.parse(raw).opens_turn

    def setting(self, raw: bytes) -> str | None:
        kind = lines.parse(raw).type if b'-title"' in raw[:200] else None
        return kind if kind in lines.TITLES else None


FORMAT = _Format()
