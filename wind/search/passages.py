"""Cuts a conversation into passages: the searchable text of a turn, or of part of a long one."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from wind.model import events, messages, numbering
from wind.model.messages import Item

PASSAGE_LENGTH = 256_000
OVERLAP = 200  # So that a phrase across a cut is still found.
SHORTEST_LISTING = 5  # Lines.

_COLOUR = re.compile(r"\x1b\[[0-9;]{0,64}[A-Za-z]")
_LISTING = re.compile(r" {0,6}[0-9]{1,7}→| {1,6}[0-9]{1,5}\t|1\t")
_LINE_NUMBER = re.compile(r"\n {0,6}+([0-9]{1,7}+)[→\t]")


@dataclass
class Turn:
    number: int
    id: str | None = None
    time: str | None = None
    models: dict[str, None] = field(default_factory=dict)


@dataclass
class Passage:
    turn: Turn
    items: list[Item] = field(default_factory=list)
    length: int = 0


def of(conversation: Iterable[numbering.Numbered]) -> Iterator[Passage]:
    turns: dict[int, Turn] = {}
    passage = Passage(Turn(numbering.INHERITED))
    for number, thread, event in conversation:
        if thread.inherited:  # The conversation that wrote it is found instead.
            continue
        turn = turns.get(number) or turns.setdefault(number, Turn(number))
        if type(event) is events.Response:
            turn.models[event.model] = None
            continue
        if type(event) is events.Prompt and not thread.subagent:
            turn.id, turn.time = event.id, event.time
        kind, text = _item(event, in_subagent=thread.subagent is not None)
        text = text if text.isascii() else text.encode(errors="replace").decode()
        for start in range(0, len(text), PASSAGE_LENGTH):
            piece = text[max(start - OVERLAP, 0) : start + PASSAGE_LENGTH]
            if passage.turn is not turn or passage.length + len(piece) > PASSAGE_LENGTH:
                if passage.items:
                    yield passage
                passage = Passage(turn)
            passage.items.append((kind, piece))
            passage.length += len(piece)
    if passage.items:
        yield passage


def _item(event: events.Event, *, in_subagent: bool) -> Item:
    """Return an event's kind and text. Reasoning is left out; a subagent's text is tool output."""
    if type(event) is events.ToolResult:  # `isinstance` is slow where a Struct does not match.
        return "output", _without_hits(_without_line_numbers(_without_colours(event.text())))
    if type(event) is events.ToolCall:
        return "command", "\n".join([event.name, *_strings(event.tool().fields)])
    if type(event) is events.AssistantText:
        return "output" if in_subagent else "answer", event.text
    if type(event) is events.Prompt:
        return "prompt" if event.typed else "output", _without_hits(event.text)
    if type(event) is events.Interjection:
        return "prompt", event.text
    if type(event) is events.Notice:
        return "command" if event.kind == "command" else "output", event.text
    return "output", ""


def _strings(value: object) -> Iterator[str]:
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            waiting += reversed(value.values())
        elif isinstance(value, list):
            waiting += reversed(value)
        elif isinstance(value, str):
            yield value


def _without_colours(text: str) -> str:
    return _COLOUR.sub("", text) if "\x1b" in text else text


def _without_line_numbers(text: str) -> str:
    """Remove a file listing's line numbers, or a search for 404 would find every long file."""
    if not _LISTING.match(text):
        return text
    parts = _LINE_NUMBER.split(f"\n{text}")
    numbers, lines = list(map(int, parts[1::2])), parts[2::2]
    # A table's first column can look the same, but its numbers seldom count up for long.
    counting = list(range(numbers[0], numbers[0] + len(numbers)))
    is_listing = len(numbers) >= SHORTEST_LISTING and numbers == counting
    return "\n".join(lines) if is_listing else text


def _without_hits(text: str) -> str:
    """Remove quoted search results, which would echo in later searches and outlive a `forget`."""
    kept, *quoted = text.split(messages.QUOTE_OPENS)
    return kept + "".join(part.partition(messages.QUOTE_CLOSES)[2] for part in quoted)
