"""Turns Codex's rollouts into events."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from pathlib import Path

from msgspec import Raw

from wind.agents.codex import lines, older
from wind.agents.codex.calls import ITEMS, Calls
from wind.agents.codex.inheritance import Inheritance
from wind.agents.codex.lines import (
    Header,
    Line,
    Usage,
    text_of,
)
from wind.agents.codex.rollouts import age
from wind.agents.reading import UnreadRows
from wind.agents.tool_arguments import command_line
from wind.agents.transcripts import TranscriptFiles
from wind.model import events
from wind.model.events import Event
from wind.model.records import Tokens

_KNOWN_FILE = re.compile(r".+\.jsonl")
_EDITOR_CONTEXT = re.compile(
    r"\A\s*# (?:Context from my IDE setup|Files mentioned by the user):"
    r".*?\n## My request(?: for Codex)?:",
    re.S,
)


def read(transcript: TranscriptFiles) -> Iterator[Event]:
    names = [name for name in transcript.names() if _KNOWN_FILE.fullmatch(name)]
    headers = {name: lines.header(lines.first_record(transcript.lines(name))) for name in names}
    reader = Reader()
    version = None
    for name in sorted(names, key=lambda name: (not headers[name].is_main, age(Path(name)))):
        reader.unread.file, header = name, headers[name]
        version = version or header.cli_version
        parsed = older.translated(transcript.lines(name), header)
        for inherited, stretch in groupby(parsed, Inheritance(header).covers):
            if header.is_main:
                yield from reader.thread(events.Thread(inherited=inherited), stretch)
            elif not inherited:  # A subagent's file replays its parent, which was already read.
                yield from reader.thread(reader.subagent(header), stretch)
    for thread, call in reader.launches.items():
        if thread not in reader.subagents:  # Its file is gone, and it still counts.
            yield events.Thread(thread, launched_by=call)
    yield from reader.unread.report(transcript.names(), _KNOWN_FILE)
    if lines.NAME_FILE in transcript.names():
        entry = Raw(next(transcript.lines(lines.NAME_FILE), b""))
        reader.title = lines.string_in(entry, "thread_name")
    yield events.Summary(version, reader.started_at, reader.ended_at, reader.title)


class Reader:
    """A reader that keeps the state shared by a conversation's threads."""

    def __init__(self) -> None:
        self.started_at: str | None = None
        self.ended_at: str | None = None
        self.title: str | None = None
        self.launches: dict[str, str] = {}  # A subagent's id, and the call that started it.
        self.subagents: set[str] = set()
        self.call_ids: set[str] = set()
        self.unread = UnreadRows()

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
            if isinstance(name := line.payload.thread_name, str) and thread == events.Thread():
                self.title = name
            if (time := line.timestamp) and not (thread.inherited or line.is_about_thread):
                self.started_at = min(self.started_at or time, time)
                self.ended_at = max(self.ended_at or time, time)
        yield from chain(held, thread_reader.close())


class _ThreadReader:
    """A reader that turns one thread's lines into events."""

    def __init__(self, reader: Reader, thread: events.Thread) -> None:
        self._unread = reader.unread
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
        if kind in lines.BOOKKEEPING:
            return
        if kind == "task_started":
            yield from self.close()
            self._turn = payload.turn_id
        elif kind in lines.ENDINGS:
            yield from self._end(line)
        elif kind == "UserMessage" and self._has_prompt and self._turn:
            text = _persons_words(item.content)
            yield events.Interjection(text) if self._typed else events.Notice("output", text)
        elif kind == "UserMessage":
            if self._has_prompt:  # Older versions mark no turns.
                yield from self.close()
            yield from self._prompt(line, _persons_words(item.content), typed=self._typed)
        elif kind == "agent_message" and self._has_prompt:  # From another agent.
            yield events.Notice("output", text_of(payload.content))
        elif kind == "agent_message":
            yield from self._prompt(line, text_of(payload.content), typed=False)
        elif kind in ("AgentMessage", "Plan", "Reasoning", "web_search_call", *lines.CALLS):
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
        elif kind == "compacted":
            if summary := text_of(payload.message):
                yield events.Notice("summary", summary)
        elif kind == "error":
            yield events.Notice("failed", text_of(payload.message))
        elif kind == "thread_settings_applied":
            self._tier = lines.string_in(payload.thread_settings, "service_tier")
        elif kind == "thread_goal_updated":
            if (goal := lines.string_in(payload.goal, "objective")) and goal != self._goal:
                self._goal = goal
                yield events.Notice("command", f"/goal {goal}")
        else:
            self._unread.add(kind)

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
        elif line.kind == "web_search_call":
            yield from self.calls.searched(line.payload, line.timestamp)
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
        interrupted = line.kind == "turn_aborted" and (self._turn is not None or self._has_prompt)
        yield from self.close()
        if interrupted:
            yield events.Notice("interrupted")
        elif error := line.payload.error:
            message = error.get("message") if isinstance(error, dict) else error
            yield events.Notice("failed", message if isinstance(message, str) else "")


def _persons_words(content: Raw) -> str:
    return _EDITOR_CONTEXT.sub("", text_of(content), count=1).strip()


def _tokens(usage: Usage) -> Tokens:
    """Convert Codex's usage to wind's, whose input count leaves out both cache figures."""
    cached = (usage.cached_input_tokens or 0) + (usage.cache_write_input_tokens or 0)
    fresh = None if usage.input_tokens is None else max(usage.input_tokens - cached, 0)
    return Tokens(
        fresh, usage.output_tokens, usage.cache_write_input_tokens, usage.cached_input_tokens
    )
