"""Runs a caller's search: scrubs what is sent with it, and records that the turn searched."""

import time
from typing import TYPE_CHECKING

import msgspec

from wind.capture.searches.callers import Caller
from wind.model import messages
from wind.model.messages import Call, Filters, Found, Query, hashed
from wind.model.records import LOCAL
from wind.stream.base import Stream
from wind.util.errors import Refused, TooLarge

if TYPE_CHECKING:
    from wind.agents.protocols import SearchOrigin
    from wind.capture.recordings import Recording

TEXT_SECONDS = 0.3
OBSERVER_SECONDS = 2


def search(caller: Caller, stream: Stream, text: str, filters: Filters, limit: int) -> Found:
    if len(text) > messages.MAX_QUERY_LENGTH:
        longest = f"{messages.MAX_QUERY_LENGTH:,} characters"
        raise TooLarge(f"a query holds {longest} at most", hint="keep its most telling words")
    query = Query(text.encode(errors="replace").decode(), limit, filters)
    # Nothing leaves for the local store, so nothing need be scrubbed.
    found = stream.search(query) if stream.name == LOCAL else _ask_server(caller, stream, query)
    if filters.outcome and any(hit.outcome is None for hit in found.hits):
        raise Refused(f"{stream.name} knows no outcomes", hint="ask its admin to upgrade wind")
    if caller.recording:  # A resumed or imported conversation can hold this very search.
        own = hashed(caller.recording.conversation)
        found.hits = [
            hit
            for hit in found.hits
            if not (
                hit.conversation == own and hit.found_in == "command" and "search" in hit.snippet
            )
        ]
    return found


def _ask_server(caller: Caller, stream: Stream, query: Query) -> Found:
    from wind.capture import capture
    from wind.capture.provenance import scrubbed
    from wind.capture.searches import searched_turns, turn_records
    from wind.capture.secrets import known_values
    from wind.util import log

    recording = caller.recording
    place = before = None
    if recording and turn_records.is_on_for(recording.manifest):
        locate = recording.agent.live.locate
        place = log.best_effort(
            "a search's turn", lambda: locate(recording.runs(), query.query, caller.meta)
        )
    if recording and place and _knows_every_value(recording):
        before = log.best_effort("the text before a search", lambda: _text_before(recording, place))
    worktree = caller.checkout.root if caller.checkout else None
    scrubber = (
        capture.informed_scrubber(recording) if recording else known_values.scrubber(worktree)
    )
    query.query = scrubber.text(query.query)[: messages.MAX_QUERY_LENGTH]
    query.filters = msgspec.convert(scrubbed(query.filters, scrubber), Filters)
    if caller.session:
        query.session = known_values.scrubbed_session(caller.session.descriptor(), scrubber)
    if recording and place:
        query.call = Call(hashed(recording.conversation), hashed(place.turn))
        query.call.call_id = hashed(place.call) if place.call else None
        if before:
            query.call.text = turn_records.tail(
                str(scrubbed(before, scrubber)), messages.MAX_TEXT_BYTES
            )
    found = stream.search(query)
    if recording and place and found.recorded:
        log.best_effort(
            "a turn that searched",
            lambda: searched_turns.add(
                recording, place.turn, place.call, by_subagent=place.by_subagent
            ),
        )
    return found


def _knows_every_value(recording: "Recording") -> bool:
    from wind.capture import capture

    if capture.knows_every_value(recording):
        return True
    recording.await_observers(OBSERVER_SECONDS)  # A quick model can outrun the worker.
    return capture.knows_every_value(recording)


def _text_before(recording: "Recording", place: "SearchOrigin") -> str | None:
    """Return the main thread's text in the turn before the search, never a subagent's.

    It waits briefly for the call to reach the disk, since all earlier text is then there too.
    """
    from wind.model import events

    if place.text_before is not None:
        return place.text_before
    anchor = place.launched_by if place.by_subagent else place.call
    deadline = time.monotonic() + TEXT_SECONDS
    while anchor:
        texts: list[str] = []
        for event in recording.agent.live.read(recording.runs(), place.turn):
            if isinstance(event, events.ToolCall) and event.id == anchor:
                return "\n\n".join(texts)
            if isinstance(event, events.AssistantText):
                texts.append(event.text)
        if time.monotonic() >= deadline:
            break
        time.sleep(0.02)
    return None
