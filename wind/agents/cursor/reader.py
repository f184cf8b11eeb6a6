"""Turns a Cursor transcript and its journal into events, and tells their lines apart."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial

from wind.agents import tool_arguments
from wind.agents.cursor import sources
from wind.agents.cursor.sources import JournalTurn, TranscriptTurn
from wind.agents.identity import ANONYMOUS, Identity, LineFormat
from wind.agents.reading import UnreadRows
from wind.agents.transcripts import TranscriptFiles
from wind.model import events
from wind.model.events import Event
from wind.model.records import Json, Tokens, rfc3339

TOOL_EVENTS = ("postToolUse", "postToolUseFailure")

_KNOWN_FILE = re.compile(r"(?:[^/]+/subagents/)?[^/]+\.jsonl")
_CONTINUES = Identity(continues=True)


def read(transcript: TranscriptFiles) -> Iterator[Event]:
    names, unread = transcript.names(), UnreadRows()

    def lines(wanted: str) -> Iterator[bytes]:
        for name in names:
            if name.partition("/")[2] == wanted:
                unread.file = name
                yield from transcript.lines(name)

    entries = sources.journal(lines(sources.JOURNAL_FILE), unread)
    yield events.Thread()
    for written, heard in _paired(sources.written(lines(""), unread), sources.heard(entries)):
        yield from turn(written, heard, "main")
    for name in names:
        if match := re.fullmatch(r"[^/]+/subagents/([^/]+)\.jsonl", name):
            yield events.Thread(match[1])
            own = sources.journal(lines(f"subagents/{match[1]}/{sources.JOURNAL_FILE}"), unread)
            turns = sources.written(lines(name.partition("/")[2]), unread)
            for written, heard in _paired(turns, sources.heard(own)):
                yield from turn(written, heard, match[1])
    yield from unread.report(names, _KNOWN_FILE)
    versions = [payload["cursor_version"] for _, payload in entries if "cursor_version" in payload]
    started, ended = (_time(entries[0][0]), _time(entries[-1][0])) if entries else (None, None)
    yield events.Summary(str(versions[-1]) if versions else None, started, ended)


def turn(written: TranscriptTurn | None, heard: JournalTurn | None, thread: str) -> Iterator[Event]:
    """Yield a turn's events: in the transcript's order, with calls and results from the hooks."""
    prompt = written.prompt if written else heard.prompt if heard else None
    if prompt is not None:
        ids = (heard.id, _time(heard.time)) if heard else (None, None)
        yield events.Prompt(prompt, thread == "main", *ids)
    calls = heard.of(*TOOL_EVENTS) if heard else []
    uses = [one for one in (written.blocks if written else ()) if one.get("type") == "tool_use"]
    texts = set()
    for number, block in enumerate(written.blocks if written else ()):
        if block.get("type") == "text" and isinstance(block.get("text"), str):
            texts.add(block["text"].strip())
            yield events.AssistantText(block["text"])
        elif block.get("type") == "tool_use" and (payload := _payload_of(block, calls, uses)):
            yield from call(payload)
        elif block.get("type") == "tool_use" and written:
            name = f"{thread}-{written.span[0]}-{number}"
            yield _tool_call(name, str(block.get("name")), block.get("input"))
    for unplaced in calls:
        yield from call(unplaced)
    for response in heard.of("afterAgentResponse") if heard else ():
        text = str(response.get("text") or "")
        if text and not any(text.strip().endswith(one) for one in texts if one):
            yield events.AssistantText(text, placed=False)
    yield from _ending(written, heard)


def call(payload: Json, name: str | None = None) -> Iterator[Event]:
    name, tool = name or str(payload.get("tool_use_id")), str(payload.get("tool_name"))
    server = payload.get("mcp_server_name")
    yield _tool_call(name, tool, payload.get("tool_input"), server)
    ok = payload.get("hook_event_name") == "postToolUse"
    output = payload.get("tool_output" if ok else "error_message")
    duration = payload.get("duration")
    milliseconds = round(duration) if isinstance(duration, int | float) else None
    yield events.ToolResult(name, ok, partial(_text, output), milliseconds)


def _tool_call(call: str, name: str, arguments: object, server: object = None) -> events.ToolCall:
    tool = tool_arguments.typed(name, partial(_object, arguments))
    return events.ToolCall(call, name, tool, server if isinstance(server, str) else None)


def _payload_of(use: Json, calls: list[Json], uses: list[Json]) -> Json | None:
    """Remove and return the payload in `calls` that matches a tool use, if one does.

    Some tools fire no hook, and some have another name in their hook.
    """
    uses.remove(use)
    later = [one.get("name") for one in uses]
    same = (one for one in calls if one.get("tool_name") == use.get("name"))
    renamed = (one for one in calls if one.get("tool_name") not in later)
    payload = next(same, None) or next(renamed, None)
    if payload:
        calls.remove(payload)
    return payload


def _paired(
    all_written: list[TranscriptTurn], all_heard: list[JournalTurn]
) -> Iterator[tuple[TranscriptTurn | None, JournalTurn | None]]:
    """Pair the transcript's turns with the journal's, with None for one that is missing.

    Either can lack a turn: a transcript lags, and a headless run announces no prompt.
    """
    for written in all_written:
        fitting = (n for n, heard in enumerate(all_heard) if heard.asked(written.prompt))
        # The transcript may spell a prompt in its own way. A turn that fits none goes by its place.
        fits_none = all_heard and not any(all_heard[0].asked(one.prompt) for one in all_written)
        index = next(fitting, 0 if fits_none else None)
        if index is None:
            yield written, None
            continue
        yield from ((None, heard) for heard in all_heard[:index])
        yield written, all_heard[index]
        all_heard = all_heard[index + 1 :]
    yield from ((None, heard) for heard in all_heard)


def _ending(written: TranscriptTurn | None, heard: JournalTurn | None) -> Iterator[Event]:
    stops = heard.of("stop") if heard else []
    # An interrupt sends two stops, `aborted` and then `error`.
    status = stops[0].get("status") if stops else written.status if written else None
    models = (
        p.get("model_id") or p.get("model") for p in [*stops, *(heard.payloads if heard else ())]
    )
    if heard and (model := next(filter(None, models), None)):
        tokens, final = _tokens(stops), status == "completed"
        time = _time(heard.time)
        yield events.Response(heard.id, str(model), tokens, time=time, final=final, whole_turn=True)
    if status in ("aborted", "error"):
        yield events.Notice("interrupted" if status == "aborted" else "failed")


def _tokens(stops: list[Json]) -> Tokens:
    stop = next((one for one in reversed(stops) if "input_tokens" in one), {})
    names = ("input", "output", "cache_write", "cache_read")
    counts = [n if isinstance(n := stop.get(f"{name}_tokens"), int) else None for name in names]
    tokens = Tokens(*counts)
    if tokens.input is not None:  # Cursor's figure includes the cache's.
        tokens.input = max(tokens.input - (tokens.cache_write or 0) - (tokens.cache_read or 0), 0)
    return tokens


def _object(value: object) -> Json:
    if isinstance(value, str):
        return sources.record(value.encode(errors="replace")) or {"input": _text(value)}
    return value if isinstance(value, dict) else {}


def _text(output: object) -> str:
    """Extract the text that a person would have seen from a result, which is JSON in a string."""
    fields = sources.record(output.encode(errors="replace")) if isinstance(output, str) else output
    if isinstance(fields, dict) and fields:
        shown = [x if isinstance(x, str) else f"{k}: {json.dumps(x)}" for k, x in fields.items()]
        return "\n".join(filter(None, shown))
    return str(output or "")


def _time(seconds: float) -> str:
    return rfc3339(datetime.fromtimestamp(seconds, UTC))


class _Format(LineFormat):
    def identify(self, transcript: TranscriptFiles, name: str) -> Iterator[Identity]:
        records = map(sources.record, transcript.lines(name))
        if name.endswith(sources.JOURNAL_FILE):
            for record in records:
                if isinstance(time := record.get("time"), float):
                    yield Identity(f"{time} {record.get('pid')}", _sortable(time), opens_turn=True)
                else:
                    yield ANONYMOUS
            return
        times = _prompt_times(transcript, name)
        for record in records:
            is_prompt = record.get("role") == "user"
            yield Identity(time=times.pop(), opens_turn=True) if is_prompt else _CONTINUES


def _prompt_times(transcript: TranscriptFiles, name: str) -> list[str | None]:
    """List when each prompt was typed, if the journal says, the last first.

    They are paired from the end, since a transcript that restarted has only the latest turns.
    """
    journal = f"{name.removesuffix('.jsonl')}/{sources.JOURNAL_FILE}"
    entries = sources.journal(transcript.lines(journal) if journal in transcript.names() else ())
    heard = sources.heard(entries)
    times: list[str | None] = []
    for turn in reversed(sources.written(transcript.lines(name))):
        if turn.prompt is not None:
            fitting = (n for n in reversed(range(len(heard))) if heard[n].asked(turn.prompt))
            index = next(fitting, None)
            times.append(None if index is None else _sortable(heard[index].time))
            heard = heard[:index]
    return times


def _sortable(seconds: float) -> str:
    return f"{seconds:020.6f}"


FORMAT = _Format()
