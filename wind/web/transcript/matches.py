"""Finds the step of a turn, or of its subagents, that best matches a search."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from markupsafe import Markup

from wind.model import events
from wind.search.quoting import printable
from wind.web.text import plain
from wind.web.text.matching import Score, Words
from wind.web.transcript import layout
from wind.web.transcript.paging import Page, Place, Step

AROUND = 600  # Characters on either side of a match that is shown apart.


@dataclass
class Match:
    words: Words
    place: Place
    step: int
    part: str  # As `layout.whole_text` takes it.
    score: Score
    at: int
    line: int
    excerpt: str

    def marked(self, html: str) -> Markup | None:
        """Mark the match in what the page shows of its text, or return None if that lacks it."""
        spot = self.words.in_html(html)
        return self.words.mark(html, spot.at) if spot.score >= self.score else None

    def apart(self) -> Markup:
        html = plain.marked(self.excerpt)
        return self.words.mark(html, self.words.in_html(html).at)


def find(read: Callable[[Place], Page], turn: int, words: Words, kind: str) -> Match | None:
    """Find a turn's best match, if possible in the `kind` of text that the hit was found in."""
    best, top = None, (False, Score())
    for place, step in _steps(read, turn):
        for part in ("", "result") if step.result else ("",):
            text = printable(layout.whole_text(step, part))
            score, at = words.best(text)
            if score.near and (rank := (kind in ("", _kind(step, part, place)), score)) > top:
                line, excerpt = text.count("\n", 0, at) + 1, _around(text, at)
                best, top = Match(words, place, step.number, part, score, at, line, excerpt), rank
            if top == (True, words.perfect):
                return best
    return best


def _steps(read: Callable[[Place], Page], turn: int) -> Iterator[tuple[Place, Step]]:
    """Yield a turn's steps, and then its subagents', each with the page that shows it."""
    waiting, seen = deque([Place(turn=turn)]), set()
    while waiting:
        thread = (place := waiting.popleft()).subagent
        page = read(place)
        ours = [one for one in page.turns if thread or one.number == turn]
        steps = [step for one in ours for step in one.steps]
        yield from ((page.place, step) for step in steps)
        goes_on = bool(ours) and ours[-1] is page.turns[-1]
        if goes_on and page.later:
            waiting.appendleft(page.later)
        strays = page.strays if goes_on else []  # They count as the last turn's.
        for subagent in [*(one for step in steps for one in step.subagents), *strays]:
            if subagent.name not in seen:
                seen.add(subagent.name)
                waiting.append(Place(subagent=subagent.name))


def _kind(step: Step, part: str, place: Place) -> str:
    """Name a text as a hit's `found_in` does."""
    match step.event:
        case events.ToolCall():
            return "output" if part else "command"
        case events.Prompt(typed=True) | events.Interjection():
            return "prompt"
        case events.AssistantText() if not place.subagent:
            return "answer"
        case events.Notice(kind="command"):
            return "command"
        case events.Reasoning():
            return "reasoning"
    return "output"


def _around(text: str, at: int) -> str:
    """Cut out the lines around a place, or part of them if they are long."""
    start, end = max(at - AROUND, 0), at + AROUND
    before, after = text[start:at].split("\n"), text[at:end].split("\n")
    opening = "…" if start and len(before) <= 6 else ""
    closing = "…" if end < len(text) and len(after) <= 8 else ""
    return opening + "\n".join(before[-6:]) + "\n".join(after[:8]) + closing
