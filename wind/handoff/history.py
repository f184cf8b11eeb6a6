"""Reads a trace and those before it into one history, cut to fit any model's window."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

from msgspec import Struct, structs

from wind.handoff import messages
from wind.handoff.messages import Message
from wind.handoff.source import Source
from wind.handoff.work import Work
from wind.model import numbering

# About 40,000 tokens. An agent learns that a history is too long only when its API refuses it.
MAX_BYTES = 150_000
LEFT_OUT = "[Left out here for length]"

Scrub = Callable[[str], str]


class History(Struct):
    sources: list[Source]  # Oldest first.
    messages: list[Message]
    cuts: dict[str, range]  # By trace: the turns that are left out, in whole or in part.
    work: list[Work]  # For each source.
    scrub: Scrub

    @property
    def source(self) -> Source:
        return self.sources[-1]

    @property
    def last_turn(self) -> int:
        return (
            self.source.turn
            or self.source.shape.turns
            or max([1, *(one.turn for one in self.messages[-1:])])
        )

    @property
    def edited(self) -> list[str]:
        return list(dict.fromkeys(path for work in self.work for path in work.edited))

    def omissions(self) -> list[str]:
        """Say in sentences what the history lacks."""
        found = []
        if earlier := self.sources[0].shape.continues:
            found.append(f"It continues trace {earlier[:10]}, which is not open to this hand-off.")
        for one in self.sources:
            if one.shape.partial:
                found.append(f"Trace {one.short_id} lacks what was written while not connected.")
            if turns := self.cuts.get(one.trace.id):
                which = f"turns {turns[0]} to {turns[-1]}" if turns[1:] else f"turn {turns[0]}"
                found.append(f"Cut to fit: text from {which} of trace {one.short_id}.")
        return found


def read(sources: list[Source], limit: int = MAX_BYTES, scrub: Scrub = str) -> History:
    """Read the history. `scrub` removes the secrets that have become known since its capture."""
    work: list[Work] = []
    kept, cuts = fit(whole(sources, work, scrub), limit)
    return History(sources, kept, cuts, work, scrub)


def whole(sources: list[Source], work: list[Work], scrub: Scrub) -> Iterator[Message]:
    """Yield every message, and append each source's work to `work` on the way."""
    for source in sources:
        with source.opened() as bundle:
            work.append(Work(source.trace.metadata))
            for turn, thread, event in numbering.numbered(source.events(bundle)):
                if turn > (source.turn or turn):
                    continue
                work[-1].see(turn, thread, event)
                if not thread.subagent and (found := messages.of(source.trace.id, turn, event)):
                    yield structs.replace(found, text=scrub(found.text))


def fit(every: Iterable[Message], limit: int) -> tuple[list[Message], dict[str, range]]:
    """Keep the first prompt and the latest messages, holding no more than `limit` bytes of them.

    A turn that is kept only in part keeps its prompt. Return them, and the turns that were cut.
    """
    latest: deque[Message] = deque()
    prompts: list[Message] = []  # Of those that `latest` had no room for: the first and the last.
    cuts: dict[str, range] = {}
    size, gaps = 0, set[int]()  # Which of those prompts something was cut after.

    def note_cut(message: Message) -> None:
        turn = max(message.turn, 1)  # What a fork inherited goes with its first turn.
        known = cuts.get(message.trace, range(turn, turn + 1))
        cuts[message.trace] = range(min(known.start, turn), max(known.stop, turn + 1))

    def drop(message: Message) -> int:
        note_cut(message)
        gaps.add(len(prompts) - 1)
        return _size(message)

    for message in every:
        text = messages.shortened(message.text, limit // 4)
        if text != message.text:
            note_cut(message)
        latest.append(structs.replace(message, text=text))
        size += _size(latest[-1])
        while size > limit:
            oldest = latest.popleft()
            if not oldest.by_person or (prompts and _is_same_turn(oldest, prompts[-1])):
                size -= drop(oldest)
                continue
            if prompts[1:]:
                size -= drop(prompts.pop())
            gaps.discard(len(prompts))
            prompts.append(oldest)
    if prompts[1:] and not _is_same_turn(latest[0], prompts[1]):
        drop(prompts.pop())
    start = []
    for index, prompt in enumerate(prompts):
        start += [prompt, Message(prompt.trace, prompt.turn, LEFT_OUT)][: 1 + (index in gaps)]
    return [*start, *latest], cuts


def by_speaker(history: Iterable[Message]) -> Iterator[tuple[bool, str]]:
    """Join neighbouring messages of one speaker. Yield whether that is the person, and the text."""
    for by_person, run in groupby(history, lambda message: message.by_person):
        yield by_person, "\n\n".join(message.text for message in run)


def _is_same_turn(one: Message, other: Message) -> bool:
    return (one.trace, one.turn) == (other.trace, other.turn)


def _size(message: Message) -> int:
    return len(message.text.encode()) + 20  # With its role, and the space around it.
