"""Divides a long transcript at turns, so that reading can begin near any of them."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain

from msgspec import Struct

from wind.agents.base import Agent
from wind.agents.transcripts import Excerpt
from wind.model import bundle, events, numbering
from wind.model.bundle import Files
from wind.util import files

SECTION_BYTES = 1_000_000
MAX_CONTEXT_BYTES = 200_000
_HEADER = "header"

Turn = tuple[str | None, str | None]  # A prompt's id and time.


class Section(Struct):
    """A stretch of the main file that begins with a turn. The next section ends it."""

    file: str
    offset: int = 0
    earlier_turns: int = 0
    context: dict[str, bytes] = {}  # The earlier lines that a reader needs, by what each sets.


class TurnNumbers:
    """The number of each turn that its prompt tells apart from all others."""

    def __init__(self) -> None:
        self._numbers: dict[Turn, int | None] = {(None, None): None}

    def see(self, number: int, thread: events.Thread, event: events.Event) -> None:
        if type(event) is events.Prompt and not thread.subagent:
            turn = event.id, event.time
            self._numbers[turn] = None if turn in self._numbers else number

    def of(self, prompt: events.Prompt) -> int | None:
        return self._numbers.get((prompt.id, prompt.time))


def first(agent: Agent, transcript: Files) -> Section | None:
    """Return the section at the start, or None if the transcript can only be read whole."""
    name = agent.lines.main_file(transcript)
    return Section(name) if name else None


def following(agent: Agent, transcript: Files, last: Section, turns: TurnNumbers) -> list[Section]:
    """Find the sections after `last`. `turns` has seen the conversation from there on."""
    if transcript.sizes[last.file] - last.offset <= SECTION_BYTES:
        return []
    found, offset, context = [last], last.offset, dict(last.context)
    for raw in files.lines(files.line_blocks(transcript.chunks(last.file, offset))):
        if offset - found[-1].offset >= SECTION_BYTES and agent.lines.begins_turn(raw):
            section = Section(last.file, offset, 0, dict(context))
            prompt = _first_prompt(agent, excerpt(agent, transcript, section, ()))
            if not (number := prompt and turns.of(prompt)):
                found.append(Section("", offset))  # Look again a section later, not at each turn.
            elif sum(map(len, context.values())) <= MAX_CONTEXT_BYTES:
                section.earlier_turns = number - 1
                found.append(section)
            else:
                break
        if name := _HEADER if agent.lines.has_header and not offset else agent.lines.setting(raw):
            context[name] = raw
        offset += len(raw) + 1
    return [section for section in found[1:] if section.file]


def excerpt(
    agent: Agent,
    transcript: Files,
    section: Section,
    beside: Iterable[str],
    ends: dict[str, int] | None = None,
) -> Excerpt:
    """Give the main file from `section` on, and the files `beside` it. Files stop at `ends`."""

    def read(name: str, start: int) -> Iterator[bytes]:
        left = (ends or {}).get(name, transcript.sizes[name]) - start
        for chunk in transcript.chunks(name, start) if left > 0 else ():
            yield chunk[:left]
            if (left := left - len(chunk)) <= 0:
                return

    context = [line + b"\n" for line in section.context.values()]
    sources: dict[str, Callable[[], Iterable[bytes]]] = {
        section.file: lambda: chain(context, read(section.file, section.offset))
    }
    # It counts lines from the file's start.
    left_out = agent.lines.inheritance_record(section.file, 0) if section.offset else {}
    for name in (name for name in beside if name != section.file and name not in left_out):
        sources[name] = partial(read, name, 0)
    return Excerpt(sources)


def outputs(transcript: Files) -> list[str]:
    """List the files that a reader opens only where a line names them."""
    return [name for name in transcript.names() if not bundle.is_json_lines(name)]


def _first_prompt(agent: Agent, stretch: Excerpt) -> events.Prompt | None:
    for _, thread, event in numbering.numbered(agent.read(stretch)):
        if isinstance(event, events.Prompt) and not thread.subagent:
            return event
    return None
