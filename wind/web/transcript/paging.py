"""Finds one page of a conversation, reading no further than its end.

Where a page ends depends only on what comes before it in its section, so every replica cuts the
same pages. A long transcript has many sections, and each counts its own pages.
"""

from dataclasses import dataclass, field, replace

from wind.agents.base import Agent
from wind.model import events, numbering
from wind.util import log
from wind.web.transcript.source import Source

LAST = 10**9
STEPS = 100  # A page ends at the first prompt after this many steps,
MAX_STEPS = 200  # or within a turn after this many,
MAX_BYTES = 16_000_000  # or after this much transcript.
PARALLEL_CALLS = 50  # How far it runs on to keep calls with their results.
SUBAGENT_STEPS = 40  # Shown in place; the rest are on the subagent's own page.
NESTED_STEPS = 150  # Of all a page's subagents together.
MAX_SUBAGENTS = 250

Shown = (
    events.Prompt
    | events.Interjection
    | events.AssistantText
    | events.Reasoning
    | events.ToolCall
    | events.ToolResult  # Only where its call is not on the page.
    | events.Notice
)


@dataclass(frozen=True)
class Place:
    """The page to find: where `turn` starts, or else number `page`. Past the end, the last."""

    page: int = 1
    turn: int | None = None
    subagent: str | None = None
    section: int | None = None  # A turn of the section whose pages are meant; None for them all.


@dataclass
class Subagent:
    name: str
    title: str
    steps: list["Step"] = field(default_factory=list)
    cut: bool = False


@dataclass
class Step:
    number: int  # On its page.
    event: Shown
    result: events.ToolResult | None = None
    subagents: list[Subagent] = field(default_factory=list)


@dataclass
class Turn:
    number: int
    continued: bool  # It began on an earlier page.
    steps: list[Step] = field(default_factory=list)
    models: dict[str, None] = field(default_factory=dict)

    @property
    def prompt(self) -> events.Prompt | None:
        return next((x.event for x in self.steps if isinstance(x.event, events.Prompt)), None)


@dataclass
class Page:
    number: int = 1
    turns: list[Turn] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)  # By number, the subagents' too.
    calls: dict[str, Step] = field(default_factory=dict)
    strays: list[Subagent] = field(default_factory=list)  # No call is known to have started them.
    thread: events.Thread | None = None  # None if there is no such thread.
    more: bool = False
    section: int | None = None  # Its section's first turn, if the transcript has several.
    next_section: int | None = None  # The same for the next, if this is its section's last page.
    damaged: bool = False

    @property
    def place(self) -> Place:
        subagent = self.thread.subagent if self.thread else None
        return Place(self.number, None, subagent, self.section)

    @property
    def earlier(self) -> Place | None:
        if self.number > 1:
            return replace(self.place, page=self.number - 1)
        return Place(LAST, section=self.section - 1) if self.section and self.section > 1 else None

    @property
    def later(self) -> Place | None:
        if self.more:
            return replace(self.place, page=self.number + 1)
        return Place(section=self.next_section) if self.next_section else None

    def add(self, event: Shown, steps: list[Step]) -> None:
        step = Step(len(self.steps), event)
        steps.append(step)
        self.steps.append(step)
        if isinstance(event, events.ToolCall):
            self.calls[event.id] = step

    def answer(self, result: events.ToolResult) -> bool:
        call = self.calls.get(result.call)
        if call is None or call.result:
            return False
        call.result = result
        return True


def find(
    agent: Agent,
    source: Source,
    place: Place,
    section: int | None = None,
    next_section: int | None = None,
) -> Page:
    """Find a page. If `source` is one section, give its first turn and that of the next."""
    finder = _Finder(source, place, section, next_section)
    finished = log.best_effort("reading a transcript", lambda: finder.read(agent))
    finder.page.damaged = not finished  # What made sense until then is still shown.
    finder.page.section = section
    finder.page.next_section = None if finder.page.more else next_section
    return finder.page


class _Finder:
    def __init__(
        self, source: Source, place: Place, section: int | None, next_section: int | None
    ) -> None:
        self.page = Page()
        self._section, self._next_section = section, next_section
        self._source, self._place = source, place
        self._began_at = 0  # In bytes read.
        self._last_turn: int | None = None
        self._every_call: set[str] = set()
        self._subagents = self._nested_steps = 0

    def read(self, agent: Agent) -> bool:
        nested, earlier_turns = None, (self._section or 1) - 1
        for turn, thread, event in numbering.numbered(agent.read(self._source), earlier_turns):
            if isinstance(event, events.Unread | events.Summary):
                break
            if thread.subagent == self._place.subagent:
                wanted = self._follow(turn if thread.subagent is None else 1, event)
            elif isinstance(event, events.Thread):
                nested = self._nest(event)
                wanted = nested is not None
            else:
                wanted = nested is not None and self._preview(nested, event)
            if not wanted:
                self._source.skip()
        return True

    def _follow(self, turn: int, event: events.Event) -> bool:
        """Add an event of the thread being paged. Return False once the page is complete."""
        page = self.page
        if page.more or isinstance(event, events.Unread | events.Summary):
            return False
        if isinstance(event, events.Thread):
            page.thread = event
        elif isinstance(event, events.Response):
            if page.turns:
                page.turns[-1].models[event.model] = None
        elif not (isinstance(event, events.ToolResult) and page.answer(event)):
            if self._is_full(turn):
                if self._is_wanted():
                    page.more = True
                    return False
                self.page = Page(page.number + 1, thread=page.thread)
            self._add(turn, event)
        return True

    def _add(self, turn: int, event: Shown) -> None:
        page = self.page
        if not page.steps:
            self._began_at = self._source.bytes_read
        if not page.turns or turn != self._last_turn:
            page.turns.append(Turn(turn, continued=turn == self._last_turn))
        self._last_turn = turn
        page.add(event, page.turns[-1].steps)
        if isinstance(event, events.ToolCall):
            self._every_call.add(event.id)

    def _is_full(self, next_turn: int) -> bool:
        steps = self.page.steps
        if not steps:
            return False
        heavy = self._source.bytes_read - self._began_at > MAX_BYTES
        if next_turn != self._last_turn:
            return heavy or len(steps) >= STEPS
        waiting = isinstance(steps[-1].event, events.ToolCall) and not steps[-1].result
        return heavy or len(steps) >= MAX_STEPS + waiting * PARALLEL_CALLS

    def _is_wanted(self) -> bool:
        if self._place.turn is None:
            return self.page.number >= self._place.page
        return self.page.turns[-1].number >= self._place.turn

    def _nest(self, thread: events.Thread) -> Subagent | None:
        """Attach a subagent to this page and return it, or None if it does not belong here."""
        page, launcher = self.page, thread.launched_by or ""
        if thread.subagent is None or self._subagents >= MAX_SUBAGENTS:
            return None
        subagent = Subagent(thread.subagent, thread.title)
        if launcher in page.calls:
            page.calls[launcher].subagents.append(subagent)
        elif self._is_stray(launcher):
            page.strays.append(subagent)
        else:
            return None
        self._subagents += 1
        self._began_at = self._source.bytes_read
        return subagent

    def _is_stray(self, launcher: str) -> bool:
        """Tell whether a subagent has no place but the end, which is on this page."""
        is_elsewhere = launcher in self._every_call or bool(launcher and self._section)
        return not (self.page.more or self._next_section or self._place.subagent or is_elsewhere)

    def _preview(self, subagent: Subagent, event: events.Event) -> bool:
        if subagent.cut or not isinstance(event, Shown):
            return not subagent.cut
        if isinstance(event, events.ToolResult) and self.page.answer(event):
            return True
        subagent.cut = (
            len(subagent.steps) >= SUBAGENT_STEPS
            or self._nested_steps >= NESTED_STEPS
            or self._source.bytes_read - self._began_at > MAX_BYTES
        )
        if not subagent.cut:
            self._nested_steps += 1
            self.page.add(event, subagent.steps)
        return not subagent.cut
