"""Translates the lines of older Codex versions into today's, so that one reader serves all."""

import re
from collections.abc import Iterable, Iterator

import msgspec

from wind.agents.codex import lines
from wind.agents.codex.lines import Header, Item, Line, Payload, Usage
from wind.agents.reading import decoded, may_be_record, version_of

_FIRST_WITH_RECORDS = (0, 177)
_BARE_ITEMS = {"message", "reasoning", "local_shell_call", "web_search_call"}
_BARE_ITEMS |= {*lines.CALLS, *lines.OUTPUTS}
_FROM_MODEL = {"AgentMessage", "Reasoning", "reasoning", "web_search_call", *lines.CALLS}
_NOT_TYPED = re.compile(r"\s*<(environment_context|user_instructions)>.*</\1>\s*", re.S)


def translated(raw_lines: Iterable[bytes], header: Header) -> Iterator[Line]:
    """Parse one file's lines. Each request that only a `token_count` tells of gets its record."""
    counts = _TokenCounts(header)
    for line in map(parse, filter(bytes.strip, raw_lines)):
        kind = line.kind
        if kind == "token_count":
            yield counts.record_for(line) or line
        elif kind != "UserMessage" or not _is_context(line.payload.item):
            counts.see(kind, line.payload)
            yield line


def parse(raw: bytes) -> Line:
    """Parse a line of any version."""
    line = lines.parse(raw)
    is_bare = line.type in _BARE_ITEMS if line.type else may_be_record(raw)
    return _from_bare(raw) if is_bare else line


def _is_context(message: Item) -> bool:
    """Tell whether Codex wrote the message itself: for a time it logged those as the person's."""
    return message.kind in ("environment_context", "user_instructions")


class _Bare(Payload, gc=False):
    timestamp: str | None = None
    record_type: str | None = None
    summary: msgspec.Raw = lines.NULL


_decode_bare = msgspec.json.Decoder(_Bare).decode


def _from_bare(raw: bytes) -> Line:
    """Translate a line from before `session_meta`: a response item with no wrapper and no event."""
    if (bare := decoded(_decode_bare, raw)) is None:
        return Line()
    if bare.type not in _BARE_ITEMS:
        is_known = bare.record_type == "state" or (bare.id and bare.timestamp)  # Or the first line.
        return Line("state", bare.timestamp) if is_known else Line()
    if bare.type == "reasoning":
        item = Item("Reasoning", summary_text=bare.summary)
    elif bare.role == "assistant":
        item = Item("AgentMessage", content=bare.content)
    elif bare.role == "user" and not _NOT_TYPED.fullmatch(lines.text_of(bare.content)):
        item = Item("UserMessage", content=bare.content)
    else:
        return Line("response_item", payload=bare)
    return Line("event_msg", payload=Payload("item_completed", item=item))


class _TokenCounts:
    """A tracker that tells which of a file's `token_count` lines stand for a new request.

    They repeat, and their running total may start again or go on from a parent's, so neither sums
    nor differences will do: a request is the latest usage, each time that the total changes.
    """

    def __init__(self, header: Header) -> None:
        self._thread = header.id
        self._model: str | None = None
        self._total: Usage | None = None
        self._file_has_records = version_of(header.cli_version) >= _FIRST_WITH_RECORDS
        self._turn_has_records = False
        self._turn_has_asked = False
        self._marks_turns = False
        self._may_restart = False  # Version 0.47 does on a resume, and it marks no turns.

    def see(self, kind: str, payload: Payload) -> None:
        if kind in _FROM_MODEL:
            self._turn_has_asked = True
        elif kind == "token_usage_record":
            self._file_has_records = self._turn_has_records = True
        elif kind == "task_started":
            self._turn_has_records = self._turn_has_asked = False
            self._marks_turns = True
        elif kind == "UserMessage":
            self._may_restart = not self._marks_turns
        elif kind == "turn_context":
            self._model = payload.model

    def record_for(self, line: Line) -> Line | None:
        info, before = line.payload.info, self._total
        has_asked, self._turn_has_asked = self._turn_has_asked, True
        may_restart, self._may_restart = self._may_restart, False
        if not (info and (total := info.total_token_usage) and (last := info.last_token_usage)):
            self._turn_has_records = False  # An older version has taken the file up.
            self._total = None if may_restart else before
            return None
        self._total = total
        # A turn may open by repeating a count that the file lacks: a parent's, or one withheld.
        may_lack_it = self._file_has_records or (before is None and total != last)
        if total == before or self._turn_has_records or (may_lack_it and not has_asked):
            return None
        if not (last.input_tokens or last.output_tokens):  # An estimate, after a compaction.
            return None
        name = f"{self._thread} {total.input_tokens} {total.output_tokens}"
        record = Payload(response_id=name, model=self._model, usage=last)
        return Line("token_usage_record", line.timestamp, line.ordinal, record)
