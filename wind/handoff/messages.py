"""Turns a conversation's events into plain messages, which are all that a hand-off carries."""

import json

from msgspec import Struct

from wind.model import events
from wind.search.quoting import one_line, printable

CALL_BYTES = 300
OUTPUT_BYTES = 500
SUMMARY_BYTES = 10_000


class Message(Struct):
    trace: str
    turn: int
    text: str
    by_person: bool = False


def of(trace: str, turn: int, event: events.Event) -> Message | None:
    """Word an event of the main thread. Only what was typed is the person's."""
    match event:
        case events.Prompt(text=text, typed=True) | events.Interjection(text=text):
            return Message(trace, turn, _valid(text), True) if text.strip() else None
        case events.AssistantText(text=text):
            pass
        case events.Prompt(text=text):
            text = _quoted("The agent began a turn by itself", text)
        case events.ToolCall(name=name):
            tool = event.tool()
            about = tool.subject or json.dumps(tool.fields, ensure_ascii=False)
            text = _quoted(f"Called {one_line(name[:100])}", about, CALL_BYTES)
        case events.ToolResult(ok=ok):
            text = _quoted("Result" if ok else "Failed", event.text())
        case events.Notice(kind="summary" | "compacted", text=text):
            text = text and _quoted("Summary of the earlier turns", text, SUMMARY_BYTES)
        case events.Notice(kind=kind, text=text):
            text = _quoted("The person ran" if kind == "command" else kind.capitalize(), text)
        case _:
            return None
    return Message(trace, turn, _valid(text)) if text.strip() else None


def shortened(text: str, limit: int) -> str:
    """Cut the middle out of a text that has more than `limit` bytes, and say so there."""
    data = text.encode(errors="replace")
    if len(data) <= limit:
        return text
    start, end = (
        part.decode(errors="ignore") for part in (data[: limit // 2], data[-limit // 2 :])
    )
    return f"{start}[… {len(text) - len(start) - len(end):,} characters cut …]{end}"


def _quoted(label: str, text: str, limit: int = OUTPUT_BYTES) -> str:
    """Put a bar before each line, so that none can pass for the agent's words or for a label."""
    lines = printable(shortened(text.strip(), limit)).splitlines()
    return "\n| ".join([f"[{label}]", *lines])


def _valid(text: str) -> str:
    return text.encode(errors="replace").decode()
