"""Cursor's two accounts of a turn: its transcript, and the journal of its hooks' payloads."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from wind.agents.reading import UnreadRows, may_be_record
from wind.model.records import Json
from wind.util import files
from wind.util.files import Span

JOURNAL_FILE = "wind-hooks.jsonl"

_MARKER = re.compile(r"\[REDACTED:[a-z0-9-]+\]")


@dataclass
class TranscriptTurn:
    """A turn as the transcript has it."""

    prompt: str | None
    span: Span
    blocks: list[Json] = field(default_factory=list)
    status: str | None = None


@dataclass
class JournalTurn:
    """A turn as the journal of hook payloads has it."""

    id: str
    time: float
    payloads: list[Json] = field(default_factory=list)

    def of(self, *names: str) -> list[Json]:
        return [payload for payload in self.payloads if payload.get("hook_event_name") in names]

    @property
    def prompt(self) -> str | None:
        return next((str(one.get("prompt", "")) for one in self.of("beforeSubmitPrompt")), None)

    def asked(self, prompt: str | None) -> bool:
        """Tell whether `prompt` is this turn's, even if only one of the two is scrubbed."""
        if self.prompt is None or prompt is None:
            return False
        pieces = [re.escape(" ".join(piece.split())) for piece in _MARKER.split(self.prompt)]
        if len(pieces) == 1:
            return self.prompt.split() == prompt.split()
        spaced = " ".join(prompt.split())
        return bool(re.match(pieces[0], spaced)) and all(re.search(x, spaced) for x in pieces)


def record(raw: bytes) -> Json:
    """Parse a line. One that cannot be read gives an empty record."""
    if not may_be_record(raw):
        return {}
    try:
        value = json.loads(raw.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def lines_of(path: Path | None) -> Iterator[bytes]:
    if path and path.is_file():
        yield from files.lines(
            files.line_blocks(files.read_spans(path, [(0, path.stat().st_size)]))
        )


def written(raw_lines: Iterable[bytes], unread: UnreadRows | None = None) -> list[TranscriptTurn]:
    turns: list[TranscriptTurn] = []
    offset = 0
    for raw in raw_lines:
        start, offset = offset, offset + len(raw) + 1
        line = record(raw)
        message = line.get("message")
        content = message.get("content") if isinstance(message, dict) else None
        content = [{"type": "text", "text": content}] if isinstance(content, str) else content
        blocks = (
            [one for one in content if isinstance(one, dict)] if isinstance(content, list) else []
        )
        if line.get("role") == "user":
            turns.append(TranscriptTurn(_query(blocks), (start, offset)))
            continue
        if not turns:
            turns.append(TranscriptTurn(None, (start, offset)))
        turns[-1].span = (turns[-1].span[0], offset)
        if line.get("role") == "assistant":
            turns[-1].blocks += blocks
        elif line.get("type") == "turn_ended":
            turns[-1].status = str(line.get("status"))
        elif unread and raw.strip():
            unread.add(line.get("role") or line.get("type"))
    return turns


def journal(
    raw_lines: Iterable[bytes], unread: UnreadRows | None = None
) -> list[tuple[float, Json]]:
    """Parse the journal into payloads with their times, oldest first."""
    entries = []
    for raw in filter(bytes.strip, raw_lines):
        match record(raw):
            case {"time": float(time), "entry": dict(payload)}:
                entries.append((time, payload))
            case _ if unread:
                unread.add(None)
    return sorted(entries, key=lambda pair: pair[0])


def heard(entries: Iterable[tuple[float, Json]]) -> list[JournalTurn]:
    turns: dict[str, JournalTurn] = {}
    for time, payload in entries:
        if payload.get("hook_event_name") not in ("sessionStart", "sessionEnd"):
            name = str(payload.get("generation_id"))
            turns.setdefault(name, JournalTurn(name, time)).payloads.append(payload)
    return list(turns.values())


def _query(blocks: list[Json]) -> str:
    text = "\n".join(str(block.get("text", "")) for block in blocks)
    _, opened, rest = text.partition("<user_query>")
    return (rest.rpartition("</user_query>")[0] or rest if opened else text).strip()
