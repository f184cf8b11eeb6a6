"""Turns an opencode transcript into events, and tells its lines apart for a merge."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import partial
from itertools import chain, groupby

from wind.agents import tool_arguments
from wind.agents.identity import ANONYMOUS, Identity, LineFormat
from wind.agents.opencode import rows
from wind.agents.opencode.rows import Message, at, number_at, text_at
from wind.agents.reading import Spills, UnreadRows, may_be_record
from wind.agents.transcripts import TranscriptFiles
from wind.model import events
from wind.model.events import Event
from wind.model.records import Json, Tokens, rfc3339

_LAST_MILLISECOND = 253_402_300_799_999  # Of the year 9999.
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*+)"\n?', re.S)
_BEFORE_TOTALS = re.compile(r"0\.[1-9]|1\.[012]\.")
_KNOWN_FILE = re.compile(r".+\.jsonl|.+/tool-output/.+")
_KNOWN_PARTS = (
    *("text", "reasoning", "tool", "file", "subtask", "compaction"),
    *("step-start", "step-finish", "snapshot", "patch", "agent", "retry"),  # Bookkeeping.
)
_MOMENTS = ("created", "completed", "start", "end", "compacted")


def read(transcript: TranscriptFiles) -> Iterator[Event]:
    reader, version, title = Reader(transcript), None, None
    sessions = [name for name in transcript.names() if name.endswith(".jsonl")]
    for name in sorted(sessions, key=lambda name: "/" in name):
        reader.unread.file = name
        lines = _understood(transcript.lines(name), reader.unread)
        first = next(lines, {})
        session = first if first.get("type") == "session" else {}
        version = version or text_at(session, "version") or None
        messages = _messages(chain([first], lines))
        if "/" in name:
            yield from reader.subagent(session, messages)
        else:
            title = rows.title(session)
            yield from reader.main(session, messages)
    yield from reader.unread.report(transcript.names(), _KNOWN_FILE)
    first_time, last_time = min(reader.times, default=None), max(reader.times, default=None)
    yield events.Summary(version, _time(first_time), _time(last_time), title)


class Reader:
    def __init__(self, transcript: TranscriptFiles | None = None) -> None:
        """Set up a reader. With `transcript`, it reads spilled results from their side files."""
        self._spills = Spills(transcript)
        self._names = {x.rpartition("/")[2]: x for x in transcript.names()} if transcript else {}
        self.unread = UnreadRows()
        self.times: list[int] = []
        self._launches: dict[str, str] = {}  # Each subagent's session, and the call that began it.
        self._calls: set[str] = set()

    def main(self, session: Json, messages: Iterable[Message]) -> Iterator[Event]:
        def is_inherited(message: Message) -> bool:
            return rows.is_inherited(number_at(message.info, "time", "created"), session)

        for inherited, stretch in groupby(messages, is_inherited):
            yield from self._thread(events.Thread(inherited=inherited), session, stretch)

    def subagent(self, session: Json, messages: Iterable[Message]) -> Iterator[Event]:
        name = text_at(session, "id") or "unknown"
        launched_by = self._launches.get(name)
        thread = events.Thread(name, text_at(session, "title"), launched_by=launched_by)
        return self._thread(thread, session, messages)

    def _thread(
        self, thread: events.Thread, session: Json, messages: Iterable[Message]
    ) -> Iterator[Event]:
        yield thread
        opening: rows.Opening | None = None
        asked, final = "", False
        for message in messages:
            if not thread.inherited:
                times = (number_at(message.info, "time", key) for key in ("created", "completed"))
                self.times += filter(None, times)
            role = message.info.get("role")
            if role == "user":
                before, opening = opening, rows.opening(message.parts)
                text = rows.typed_text(message.parts)
                if (before, opening) == ("overflow", "typed") and asked and text.startswith(asked):
                    opening = "continuation"  # The prompt that overflowed, stored a second time.
                elif opening in ("typed", "injected"):
                    asked, final = text, False
                    yield _prompt(message, text, session, in_subagent=bool(thread.subagent))
            elif role == "assistant" and opening == "shell":
                yield from _shell(message)
            elif role == "assistant":
                if message.info.get("summary") is True:
                    yield events.Notice("compacted", _all_text(message))
                else:
                    final = rows.is_final(message)
                    yield from self._blocks(message)
                yield from _outcome(message, final, session)

    def _blocks(self, message: Message) -> Iterator[Event]:
        for part in message.parts:
            match part:  # An allowlist, so that kinds of part yet to come stay out.
                case {"type": "text", "text": str(text)} if text.strip():
                    yield events.AssistantText(text)
                case {"type": "reasoning", "text": str(text)} if text.strip():
                    yield events.Reasoning(text)
                case {"type": "tool", "tool": str(name), "callID": str(call)}:
                    yield from self._tool(part, name, call)

    def _tool(self, part: Json, name: str, call: str) -> Iterator[Event]:
        if call in self._calls:  # Some providers number calls afresh in every response.
            call = f"{call}#{len(self._calls)}"
        self._calls.add(call)
        state = part.get("state")
        given = at(state, "input")
        named = given.items() if isinstance(given, dict) else ()
        arguments = {"file_path" if key == "filePath" else key: value for key, value in named}
        yield events.ToolCall(
            call,
            name,
            tool_arguments.typed(name, arguments.copy),
            text_at(part, "mcp_server") or None,
        )
        self._launches.setdefault(text_at(state, "metadata", "sessionId"), call)
        if at(state, "status") in ("completed", "error") or _output(state):
            start, end = number_at(state, "time", "start"), number_at(state, "time", "end")
            duration = end - start if start and end else None
            text, code = partial(self._result, state), number_at(state, "metadata", "exit")
            yield events.ToolResult(call, _is_ok(state), text, duration, exit_code=code)

    def _result(self, state: object) -> str:
        name = self._names.get(text_at(state, "metadata", "outputPath").rpartition("/")[2], "")
        return self._spills.read(name) or _output(state)


def _understood(raw_lines: Iterable[bytes], unread: UnreadRows) -> Iterator[Json]:
    for raw in filter(bytes.strip, raw_lines):
        match row := (rows.decode(raw) if may_be_record(raw) else None) or {}:
            case {"type": "session"} | {"type": "message", "data": {"role": "user" | "assistant"}}:
                yield row
            case {"type": "part", "data": {"type": kind}} if kind in _KNOWN_PARTS:
                yield row
            case {"type": "message" | "part"}:
                unread.add(at(row, "data", "role") or at(row, "data", "type"))
            case _:
                unread.add(row.get("type"))


def _messages(lines: Iterable[Json]) -> Iterator[Message]:
    message = None
    for line in lines:
        data = line["data"] if isinstance(line.get("data"), dict) else {}
        if line.get("type") == "message":
            if message:
                yield message
            message = Message(text_at(line, "id"), data, [])
        elif line.get("type") == "part" and message and line.get("message_id") == message.id:
            message.parts.append({**data, "mcp_server": line.get("mcp_server")})
    if message:
        yield message


def _prompt(message: Message, typed: str, session: Json, *, in_subagent: bool) -> events.Prompt:
    # `opencode run`, which denies itself questions, stores an argument of several words in quotes.
    headless = '"question"' in text_at(session, "permission")
    if headless and " " in typed and (quoted := _QUOTED.fullmatch(typed)):
        typed = quoted[1].replace('\\"', '"')
    time = _time(number_at(message.info, "time", "created"))
    by_person = bool(typed) and not in_subagent
    return events.Prompt(typed or _all_text(message), by_person, message.id, time)


def _shell(message: Message) -> Iterator[Event]:
    for part in message.parts:
        if command := text_at(part, "state", "input", "command"):
            yield events.Notice("command", f"! {command}")
            yield events.Notice("output", _output(part["state"]))


def _outcome(message: Message, final: bool, session: Json) -> Iterator[Event]:
    info, tokens = message.info, _tokens(message.info.get("tokens"), session)
    # A request that was refused outright, or a command's own subtask, is no answer of a model.
    began = any(part.get("type") in ("step-start", "text", "reasoning") for part in message.parts)
    if (model := text_at(info, "modelID")) and (began or tokens != Tokens()):
        time = _time(number_at(info, "time", "created"))
        yield events.Response(message.id, model, tokens, time=time, final=final)
    if at(info, "error", "name") == "MessageAbortedError":
        yield events.Notice("interrupted")
    elif error := info.get("error"):
        yield events.Notice("failed", text_at(error, "data", "message") or text_at(error, "name"))


def _tokens(stored: object, session: Json) -> Tokens:
    """Convert opencode's counts, with reasoning in output. All zeros mean that none are known."""
    fresh, output, reasoning, total = (
        number_at(stored, key) for key in ("input", "output", "reasoning", "total")
    )
    cached = number_at(stored, "cache", "write"), number_at(stored, "cache", "read")
    # Older versions have reasoning in `output` already. The total shows it, where there is one.
    if total:
        is_included = total == sum(filter(None, (fresh, output, *cached)))
    else:
        is_old = _BEFORE_TOTALS.match(text_at(session, "version")) is not None
        is_included = is_old and (output or 0) >= (reasoning or 0)
    if output is not None and not is_included:
        output += reasoning or 0
    return Tokens(fresh, output, *cached) if any((fresh, output, *cached)) else Tokens()


def _is_ok(state: object) -> bool:
    """Tell whether a call succeeded, which its status alone does not show.

    A command that failed is `completed` too, and one that was aborted has an `exit` of null.
    """
    metadata = at(state, "metadata")
    failed = isinstance(metadata, dict) and metadata.get("exit", 0) != 0
    return at(state, "status") == "completed" and not failed


def _output(state: object) -> str:
    so_far = text_at(state, "metadata", "output")  # All that a command that was cut off leaves.
    return text_at(state, "output") or "\n".join(filter(None, [so_far, text_at(state, "error")]))


def _all_text(message: Message) -> str:
    return "\n".join(text_at(part, "text") for part in message.parts if part.get("type") == "text")


def _time(milliseconds: int | None) -> str | None:
    if not milliseconds or milliseconds > _LAST_MILLISECOND:
        return None
    return rfc3339(datetime.fromtimestamp(milliseconds / 1000, UTC))


class _Format(LineFormat):
    has_header = True

    def identify(self, transcript: TranscriptFiles, name: str) -> Iterator[Identity]:
        turn_began = None
        for raw in transcript.lines(name):
            row = (rows.decode(raw) if may_be_record(raw) else None) or {}
            match row:
                case {"type": "session"}:  # A partial capture leaves some columns out.
                    yield Identity("session", progress="title" in row)
                case {"type": "message" | "part" as kind, "id": str(row_id)}:
                    if text_at(row, "data", "role") == "user":
                        turn_began = f"{number_at(row, 'data', 'time', 'created') or 0:016}"
                    # Each message has its turn's time, so a turn stays together, and so do parts.
                    yield Identity(row_id, turn_began, kind == "message", progress=_progress(row))
                case _:
                    yield ANONYMOUS

    def main_file(self, transcript: TranscriptFiles) -> str | None:
        mains = [name for name in transcript.names() if "/" not in name]
        return mains[0] if len(mains) == 1 else None

    def begins_turn(self, raw: bytes) -> bool:
        return b'"message"' in raw[:30] and text_at(rows.decode(raw), "data", "role") == "user"


def _progress(row: Json) -> int:
    places = (("data", "time"), ("data", "state", "time"))
    return sum(number_at(row, *place, key) is not None for place in places for key in _MOMENTS)


FORMAT = _Format()
