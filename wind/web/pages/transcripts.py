"""Pages for a trace: its transcript, the whole of a truncated text, and forgetting it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial

import msgspec
from starlette.responses import Response

from wind.agents import registry
from wind.capture import forgetting
from wind.model import events
from wind.model.bundle import Bundle
from wind.model.records import Listed, Trace, is_id
from wind.reports.usage import of_traces
from wind.store import traces, usage
from wind.store.lifecycle import deleting, quotes
from wind.util.errors import Forbidden, NotFound, Refused
from wind.web.page_request import MemberRequest, missing
from wind.web.transcript import layout, paging
from wind.web.transcript.paging import Page, Place, Step
from wind.web.transcript.source import Source

LAST_PAGE = 10**9
WHOLE_LENGTH = 200_000  # On each page of a whole text.


@dataclass
class Links:
    visit: MemberRequest
    path: str
    place: Place
    page_number: int

    def page(self, number: int | str) -> str:
        return self.visit.url(self.path, subagent=self.place.subagent, page=number)

    def turn(self, number: int) -> str:
        return f"{self.visit.url(self.path, turn=number)}#turn-{number}"

    def subagent(self, name: str) -> str:
        return self.visit.url(self.path, subagent=name[:500].encode(errors="replace"))

    def whole(self, step: Step, part: str) -> str:
        where = {"subagent": self.place.subagent, "on": self.page_number, "step": step.number}
        return self.visit.url(f"{self.path}/text", **where, part=part)


def transcript(visit: MemberRequest) -> Response:
    listed = traces.get(visit.store, visit.caller, visit.id)
    trace = msgspec.convert(listed.document, Trace)
    number = LAST_PAGE if visit.asked("page") == "last" else visit.page_number
    place = Place(number, visit.number("turn"), visit.asked("subagent") or None)
    with _opened(visit, listed, place, side_file_bytes=8 * layout.TOOL_LENGTH) as page:
        return visit.show(
            "transcript.html",
            listed=listed,
            trace=trace,
            page=page,
            layout=layout.Layout(trace.metadata.cwd),
            links=Links(visit, f"/traces/{trace.id}", place, page.number),
            used=of_traces(partial(usage.add_up, visit.store, visit.caller), [trace.id]),
            may_forget=_may_forget(visit, listed),
            continues=_source_of(visit, trace),
        )


def whole_text(visit: MemberRequest) -> Response:
    listed = traces.get(visit.store, visit.caller, visit.id)
    place = Place(visit.number("on") or 1, subagent=visit.asked("subagent") or None)
    with _opened(visit, listed, place, side_file_bytes=None) as page:
        number = visit.number("step") or 0
        if number >= len(page.steps):
            raise missing()
        text = _text_of(page.steps[number], visit.asked("part"))
    start = (visit.page_number - 1) * WHOLE_LENGTH
    if start >= len(text):
        raise missing()
    back = Links(visit, f"/traces/{listed.document['id']}", place, page.number).page(page.number)
    shown = text[start : start + WHOLE_LENGTH]
    return visit.show(
        "whole.html", listed=listed, text=shown, start=start, length=len(text), back=back
    )


def ask_to_forget(visit: MemberRequest) -> Response:
    listed = _forgettable(visit)
    quoting = quotes.find(visit.store, visit.caller, listed.document["id"])
    return visit.show("forget.html", listed=listed, quoting=quoting)


def forget(visit: MemberRequest) -> Response:
    document = _forgettable(visit).document
    quoting = quotes.find(visit.store, visit.caller, document["id"])
    deleting.forget(visit.store, visit.caller, document["id"])
    if not visit.authenticator.team:  # The viewer runs where the conversation did.
        forgetting.forget_here(document["conversation"])
    if quoting:
        return visit.show("forgotten.html", quoting=quoting)
    return visit.go("/", done="forgotten")


def _source_of(visit: MemberRequest, trace: Trace) -> Listed | None:
    """Find the trace that was handed off to this one, if the visitor may read it."""
    shape = trace.metadata.provenance.session
    if shape and shape.continues and is_id(shape.continues):
        with suppress(NotFound, Refused):
            return traces.get(visit.store, visit.caller, shape.continues)
    return None


def _may_forget(visit: MemberRequest, listed: Listed) -> bool:
    return visit.caller.admin or listed.owner == visit.caller.email


def _forgettable(visit: MemberRequest) -> Listed:
    listed = traces.get(visit.store, visit.caller, visit.id)
    if not _may_forget(visit, listed):
        raise Forbidden("only its owner or an admin can forget a trace", hint="ask one of them")
    return listed


@contextmanager
def _opened(
    visit: MemberRequest, listed: Listed, place: Place, *, side_file_bytes: int | None
) -> Iterator[Page]:
    """Yield a transcript page with its bundle open, since a result is read only when shown."""
    agent = registry.for_harness(listed.document["metadata"]["provenance"]["harness"]["name"])
    if not (agent and listed.retained):
        if place.subagent:
            raise missing()
        yield Page()
        return
    with traces.open_bundle(visit.store, visit.caller, listed.document["id"]) as packed:
        source = Source(Bundle(packed))
        page = paging.find(agent, source, place)
        if place.subagent and page.thread is None:
            raise missing()
        source.side_file_bytes = side_file_bytes
        yield page


def _text_of(step: Step, part: str) -> str:
    event = step.result if part == "result" and step.result else step.event
    if isinstance(event, events.ToolCall):
        return "\n".join(layout.whole_call(event))
    return event.text() if isinstance(event, events.ToolResult) else event.text
