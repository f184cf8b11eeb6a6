"""Pages for a trace: its transcript, and the whole of a truncated text."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from urllib.parse import urlencode

import msgspec
from starlette.responses import Response

from wind.agents import registry
from wind.attribution import own_commits
from wind.model import events
from wind.model.api import Listed
from wind.model.records import Trace, is_id
from wind.reports.usage import of_traces
from wind.search.quoting import printable
from wind.store import contents, sessions, traces, usage
from wind.util.errors import NotFound, Refused
from wind.web.page_request import MemberRequest, missing
from wind.web.pages import forgetting
from wind.web.text import plain
from wind.web.text.matching import Words
from wind.web.transcript import layout, matches
from wind.web.transcript.paging import LAST, Page, Place, Step
from wind.web.transcript.reading import Pages

WHOLE_LENGTH = 200_000  # On each page of a whole text.


@dataclass
class Links:
    visit: MemberRequest
    path: str
    place: Place
    shown: Place  # Of the page that `place` led to.
    match: matches.Match | None = None

    def to(self, place: Place) -> str:
        number = "last" if place.page == LAST else place.page
        return self.visit.url(
            self.path, subagent=place.subagent, section=place.section, page=number
        )

    def page(self, number: int | str) -> str:
        return self.visit.url(self.path, subagent=self.place.subagent, page=number)

    def turn(self, number: int) -> str:
        return f"{self.visit.url(self.path, turn=number)}#turn-{number}"

    def subagent(self, name: str) -> str:
        return self.visit.url(self.path, subagent=name[:500].encode(errors="replace"))

    def whole(self, step: Step, part: str) -> str:
        where = {"subagent": self.place.subagent, "section": self.shown.section}
        path = f"{self.path}/text"
        return self.visit.url(path, **where, on=self.shown.page, step=step.number, part=part)

    def match_in(self, step: Step, part: str | None = None) -> matches.Match | None:
        """Return the search's match if it is in that step, and in that part of it."""
        match = self.match
        return match if match and match.step == step.number and part in (None, match.part) else None

    def whole_around(self, step: Step, match: matches.Match) -> str:
        query = urlencode({"q": self.visit.asked("q"), "page": match.at // WHOLE_LENGTH + 1})
        return f"{self.whole(step, match.part)}&{query}#match"


def transcript(visit: MemberRequest) -> Response:
    listed = traces.get(visit.store, visit.caller, visit.id)
    trace = msgspec.convert(listed.document, Trace)
    if trace.running and visit.number("since") == trace.revision:  # The page's script asks.
        return Response(status_code=204)
    number = LAST if visit.asked("page") == "last" else visit.page_number
    subagent, section = visit.asked("subagent") or None, visit.number("section")
    place = Place(number, visit.number("turn"), subagent, section)
    reported = sessions.reported_commits(visit.store, visit.caller, listed.session.id)
    with _opened(visit, listed) as read:
        words, match = visit.words, None
        if words and place.turn:
            find = partial(matches.find, read, place.turn, kind=visit.asked("in"))
            match = find(words) or find(Words(visit.asked("q"), rough=True))
        if match and match.place.subagent:
            place = match.place
        page = read(match.place if match else place, side_file_bytes=8 * layout.TOOL_LENGTH)
        return visit.show(
            "transcript.html",
            listed=listed,
            trace=trace,
            page=page,
            titled=Words("") if place.turn or match else words,  # The hit was in a title.
            commits=[one for one in own_commits.standing([trace], reported) if one.trace],
            layout=layout.Layout(trace.metadata.cwd),
            links=Links(visit, f"/traces/{trace.id}", place, page.place, match),
            used=of_traces(partial(usage.add_up, visit.store, visit.caller), [trace.id]),
            may_forget=forgetting.may_forget(visit, listed.owner),
            continues=_source_of(visit, trace),
        )


def whole_text(visit: MemberRequest) -> Response:
    listed = traces.get(visit.store, visit.caller, visit.id)
    place = Place(
        visit.number("on") or 1, None, visit.asked("subagent") or None, visit.number("section")
    )
    with _opened(visit, listed) as read:
        page, number = read(place), visit.number("step") or 0
        if number >= len(page.steps):
            raise missing()
        text = printable(layout.whole_text(page.steps[number], visit.asked("part")))
    start = (visit.page_number - 1) * WHOLE_LENGTH
    if start >= len(text):
        raise missing()
    back = Links(visit, f"/traces/{listed.document['id']}", place, page.place).to(page.place)
    shown = text[start : start + WHOLE_LENGTH]
    words = visit.words
    return visit.show(
        "whole.html",
        listed=listed,
        html=words.mark(plain.marked(shown), words.best(shown).at),
        span=(start, start + len(shown), len(text)),
        is_answer=isinstance(page.steps[number].event, events.AssistantText),
        back=f"{back}#step-{number}",
    )


def _source_of(visit: MemberRequest, trace: Trace) -> Listed | None:
    """Find the trace that was handed off to this one, if the visitor may read it."""
    shape = trace.metadata.provenance.session
    if shape and shape.continues and is_id(shape.continues):
        with suppress(NotFound, Refused):
            return traces.get(visit.store, visit.caller, shape.continues)
    return None


@contextmanager
def _opened(visit: MemberRequest, listed: Listed) -> Iterator[Callable[..., Page]]:
    """Yield a reader of pages. The bundle stays open, since a result is read only when shown."""
    agent = registry.for_harness(listed.document["metadata"]["provenance"]["harness"]["name"])
    with ExitStack() as opened:
        pages = None
        if agent and listed.retained:
            found = contents.reading(visit.store, visit.caller, listed.document["id"])
            row, bundle = opened.enter_context(found)
            pages = Pages(visit.store, row["id"], agent, bundle)

        def read(place: Place, side_file_bytes: int | None = None) -> Page:
            page = pages.read(place, side_file_bytes) if pages else Page()
            if place.subagent and page.thread is None:
                raise missing()
            return page

        yield read
