"""A search, from the asker's side: what may leave with it, and the mark that it leaves."""

import time
from typing import TYPE_CHECKING

import msgspec

from wind.capture.searches.callers import Asker
from wind.model import messages
from wind.model.messages import Call, Filters, Found, Query, hashed
from wind.model.records import LOCAL
from wind.stream.base import Stream
from wind.util.errors import TooLarge

if TYPE_CHECKING:
    from wind.agents.base import Searching
    from wind.capture.recordings import Note

TEXT_SECONDS = 0.3


def search(asker: Asker, stream: Stream, text: str, filters: Filters, limit: int) -> Found:
    if len(text) > messages.MAX_QUERY_LENGTH:
        longest = f"{messages.MAX_QUERY_LENGTH:,} characters"
        raise TooLarge(f"a query holds {longest} at most", hint="keep its most telling words")
    query = Query(text.encode(errors="replace").decode(), limit, filters)
    # Nothing leaves for the local store, so nothing need be scrubbed.
    found = stream.search(query) if stream.name == LOCAL else _ask_server(asker, stream, query)
    if asker.note:  # A resumed or imported conversation can hold this very search.
        own = hashed(asker.note.conversation)
        found.hits = [
            hit
            for hit in found.hits
            if not (
                hit.conversation == own and hit.found_in == "command" and "search" in hit.snippet
            )
        ]
    return found


def _ask_server(asker: Asker, stream: Stream, query: Query) -> Found:
    from wind.capture import capture
    from wind.capture.provenance import scrubbed
    from wind.capture.searches import searched_turns, turn_records
    from wind.capture.secrets import known_values
    from wind.util import log

    note = asker.note
    place = before = None
    if note and turn_records.is_on_for(note.manifest):
        locate = note.agent.turns.locate
        place = log.best_effort(
            "a search's turn", lambda: locate(note.runs(), query.query, asker.meta)
        )
    if note and place:
        before = log.best_effort("the text before a search", lambda: _text_before(note, place))
    worktree = asker.checkout.root if asker.checkout else None
    scrubber = capture.informed_scrubber(note) if note else known_values.scrubber(worktree)
    query.query = scrubber.text(query.query)[: messages.MAX_QUERY_LENGTH]
    query.filters = msgspec.convert(scrubbed(query.filters, scrubber), Filters)
    if asker.session:
        query.session = known_values.scrubbed_session(asker.session.descriptor(), scrubber)
    if note and place:
        query.call = Call(hashed(note.conversation), hashed(place.turn))
        query.call.call_id = hashed(place.call) if place.call else None
        if before:
            query.call.text = turn_records.tail(
                str(scrubbed(before, scrubber)), messages.MAX_TEXT_BYTES
            )
    found = stream.search(query)
    if note and place and found.recorded:
        log.best_effort(
            "a mark",
            lambda: searched_turns.add(note, place.turn, place.call, by_subagent=place.by_subagent),
        )
    return found


def _text_before(note: "Note", place: "Searching") -> str | None:
    """Once the call is on disk, so is all that came before it. A subagent's own text never goes."""
    from wind.model import events

    if place.said_before is not None:
        return place.said_before
    anchor = place.launched_by if place.by_subagent else place.call
    deadline = time.monotonic() + TEXT_SECONDS
    while anchor:
        said: list[str] = []
        for event in note.agent.turns.read(note.runs(), place.turn):
            if isinstance(event, events.ToolCall) and event.id == anchor:
                return "\n\n".join(said)
            if isinstance(event, events.Said):
                said.append(event.text)
        if time.monotonic() >= deadline:
            break
        time.sleep(0.02)
    return None
