"""Interprets opencode's messages and parts, checking their shape as it goes."""

import re
from typing import Any, Literal

import msgspec
from msgspec import Struct

from wind.agents.reading import decoded
from wind.model.records import Json

# Why a user message was stored. `injected` is a prompt of opencode's own, such as a background
# result; an `overflow` is a compaction in mid-turn, and a `continuation` takes the turn up again.
Opening = Literal["typed", "injected", "shell", "compaction", "overflow", "continuation"]

HANDOFF = "msg_000000000000wind"  # Starts the id of each message that `writer.py` wrote.
SHELL = "The following tool was executed by the user"
_UNTITLED = re.compile(r"(?:New|Child) session - \d{4}-")
_AFTER_SUBTASK = "Summarize the task tool output above"


class Message(Struct):
    id: str
    info: Json
    parts: list[Json]


def decode(raw: bytes) -> Json | None:
    """Decode a JSON object, or return None for anything else."""
    value = decoded(msgspec.json.decode, raw)
    return value if isinstance(value, dict) else None


def at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text_at(value: Any, *keys: str) -> str:
    found = at(value, *keys)
    return found if isinstance(found, str) else ""


def number_at(value: Any, *keys: str) -> int | None:
    found = at(value, *keys)
    return int(found) if type(found) in (int, float) and 0 <= found < 2**53 else None


def title(session: Json) -> str | None:
    """Return the session's title, unless it is still opencode's placeholder."""
    text = text_at(session, "title")
    return text if text and not _UNTITLED.match(text) else None


def is_inherited(created: int | None, session: Json) -> bool:
    """Tell whether a message is a fork's copy, which shows only by being older than its session."""
    return created is not None and created < (number_at(session, "time_created") or 0)


def opening(parts: list[Json]) -> Opening:
    for part in parts:
        if part.get("type") == "compaction":
            return "overflow" if part.get("auto") else "compaction"
    if typed_text(parts):
        return "typed"
    for part in parts:
        text = text_at(part, "text")
        if text == SHELL:
            return "shell"
        if at(part, "metadata", "compaction_continue") or text.startswith(_AFTER_SUBTASK):
            return "continuation"
    return "injected"


def typed_text(parts: list[Json]) -> str:
    """Return what a person put in a message, without what opencode added to it."""
    texts, attached = [], []
    for part in parts:
        match part:
            case {"synthetic": True}:
                pass
            case {"type": "text", "text": str(text)} | {"type": "subtask", "prompt": str(text)}:
                texts.append(text)
            case {"type": "file"}:
                attached.append(f"[{text_at(part, 'filename') or 'file'}]")
    return "\n".join(filter(None, texts)) or " ".join(attached)


def is_final(answer: Message) -> bool:
    """Tell whether an answer ends its turn. Some providers say `stop` after a tool call too."""
    calls = [part for part in answer.parts if part.get("type") == "tool"]
    goes_on = any(not at(call, "metadata", "providerExecuted") for call in calls)
    finished = text_at(answer.info, "finish") not in ("", "tool-calls", "unknown", "error")
    return finished and not (goes_on or answer.info.get("error"))
