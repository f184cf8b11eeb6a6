"""Tells which response each assistant line is part of, and what that response used.

A response is written as a line for each block, and each line repeats its usage.
"""

import msgspec

from wind.agents.claude.lines import Iteration, Line, Message, Usage
from wind.model.events import Response
from wind.model.records import Tokens

_BILLED_APART = ("advisor_message", "compaction")  # Other iterations are in the response's figures.
_NO_USAGE = Usage()
_decode_iterations = msgspec.json.Decoder(list[Iteration], strict=False).decode


class Responses:
    """A tracker of one conversation's responses. It takes each thread's lines, in order."""

    def __init__(self) -> None:
        self._thread = 0
        self._last_usage: Usage | None = None
        self._threads: dict[object, int] = {}  # The first to have each line.
        self._known: dict[object, str] = {}  # Names, by request or else by line.
        self._names: set[str] = set()
        self._latest: dict[str | None, tuple[str, Line]] = {}  # In this turn, by message id.

    def start_thread(self, last_usage: Usage | None) -> None:
        """Begin a thread. A subagent's `last_usage` is its last response's, from its result."""
        self._thread += 1
        self._last_usage = last_usage
        self.start_turn()

    def start_turn(self) -> None:
        self._latest = {}

    def of(self, line: Line, message: Message) -> list[Response]:
        """Return the line's response, after any that the API ran for it.

        A line that an earlier thread had gives none: a subagent can repeat its parent's.
        """
        usage, time = message.usage or _NO_USAGE, line.timestamp
        request = line.request_id and f"{line.request_id} {message.id}"
        copy = request or (message.id, time or line.uuid, _inputs(usage), _content(line))
        if self._threads.setdefault(copy, self._thread) != self._thread:
            return []
        key = request or line.uuid
        if not (key and (name := self._known.get(key))):
            name = self._known[key] = self._name(line, message)
        if not request:
            self._latest[message.id] = name, line
        model, tokens = message.model or "", _tokens(usage)
        # A subagent's file can be left with the output count that a response opens with.
        if (
            (last := self._last_usage)
            and not message.stop_reason
            and _inputs(last) == _inputs(usage)
        ):
            tokens.output = max(tokens.output or 0, last.output_tokens or 0)
        speed = usage.speed or "standard"  # Claude Code's own default, which a cut response lacks.
        final = message.stop_reason not in (None, "tool_use", "pause_turn")
        own = Response(name, model, tokens, usage.service_tier, speed, time, final)
        if len(usage.iterations) <= len(b"null"):
            return [own]
        extra = [
            Response(f"{name} {number}", one.model or model, _tokens(one), time=time)
            for number, one in enumerate(_iterations(usage))
            if one.type in _BILLED_APART
        ]
        return [*extra, own]

    def _name(self, line: Line, message: Message) -> str:
        """Name the response. That is its id, unless a gateway gave the same one to others."""
        name, earlier = self._latest.get(message.id, ("", None))
        if line.request_id or not (earlier and _continues(earlier, line)):
            name = message.id or line.uuid or ""
            if name in self._names:
                name = f"{name} {line.uuid or len(self._names)}"
            self._names.add(name)
        return name


def _continues(earlier: Line, line: Line) -> bool:
    """Tell whether two lines of one turn, with one message id, are of one response."""
    if isinstance(earlier.api_block_index, int) and isinstance(line.api_block_index, int):
        return line.api_block_index > earlier.api_block_index
    # Some gateways give the true input only at the end, so an unfinished line's may be wrong.
    before, now = earlier.message or Message(), line.message or Message()
    if before.stop_reason is None and earlier.uuid and line.parent_uuid == earlier.uuid:
        return True
    return _inputs(before.usage or _NO_USAGE) == _inputs(now.usage or _NO_USAGE)


def _content(line: Line) -> int:
    """Hash what the line says, which a copy keeps, though it has a new uuid."""
    return hash(tuple(block.id or block.text or block.thinking for block in line.blocks))


def _inputs(usage: Usage) -> tuple[int | None, ...]:
    return usage.input_tokens, usage.cache_creation_input_tokens, usage.cache_read_input_tokens


def _iterations(usage: Usage) -> list[Iteration]:
    try:
        return _decode_iterations(usage.iterations)
    except ValueError:
        return []


def _tokens(usage: Usage) -> Tokens:
    return Tokens(
        usage.input_tokens,
        usage.output_tokens,
        usage.cache_creation_input_tokens,
        usage.cache_read_input_tokens,
    )
