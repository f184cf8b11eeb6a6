"""A running Cursor conversation, from the journal alone."""

import time
from collections.abc import Sequence

from wind.agents.cursor import hook, reader, sources
from wind.agents.cursor.sources import JournalTurn
from wind.agents.protocols import Attention, SearchOrigin
from wind.agents.runs import HookEvent, Run
from wind.model import events
from wind.model.events import Event
from wind.model.records import Json

REPORTS_INTERRUPTED = True
NEEDS_POLLING = False
JOURNAL_SECONDS = 5  # Each payload is written by a worker of its own, and these can lag.


def conversation_in_mcp(meta: Json) -> str | None:
    return None


def locate(runs: Sequence[Run], query: str, meta: Json | None) -> SearchOrigin | None:
    """Name a search by its number in the turn, since no hook comes before a call."""
    recorded = [event for run in runs if not run.ended for event in run.events]
    turn = next((event.turn for event in reversed(recorded) if event.kind == "prompt"), None)
    earlier = sum(event.searching for event in recorded if event.turn == turn)
    return SearchOrigin(turn, _search_name(turn, earlier)) if turn else None


def read(runs: Sequence[Run], turn: str) -> list[Event]:
    heard = _journal_turn(runs, turn)
    if heard is None:
        return []
    searches = [payload for payload in heard.of(*reader.TOOL_EVENTS) if hook.is_search(payload)]
    steps = [e for n, one in enumerate(searches) for e in reader.call(one, _search_name(turn, n))]
    turn_events = reader.turn(None, heard, "main")
    others = [e for e in turn_events if not isinstance(e, events.ToolCall | events.ToolResult)]
    return [*others[:1], *steps, *others[1:]]


def await_end(runs: Sequence[Run], stop: HookEvent, content: Json) -> list[Event] | None:
    recorded = [event for run in runs for event in run.events if event.turn == stop.turn]
    if any(event.kind == "stop" and event.time < stop.time for event in recorded):
        return None  # An interrupt's second stop says `error`.
    deadline = time.monotonic() + JOURNAL_SECONDS
    while time.monotonic() < deadline:
        if {event.time for event in recorded} <= {when for when, _ in _journal(runs)}:
            break
        time.sleep(0.05)
    return read(runs, str(stop.turn))


def attention(runs: Sequence[Run], run: Run) -> Attention:
    return Attention("working")  # It leaves no sign of a question, and an interrupt fires `stop`.


def _journal(runs: Sequence[Run]) -> list[tuple[float, Json]]:
    return sources.journal(sources.lines_of(runs[0].journal))


def _journal_turn(runs: Sequence[Run], turn: str) -> JournalTurn | None:
    entries = _journal(runs)
    stops = [x.time for run in runs for x in run.events if x.kind == "stop" and x.turn == turn]
    if stops and all(when != stops[0] for when, _ in entries):
        # Without the first, an interrupt's second stop would read as a failure.
        entries = [(when, payload) for when, payload in entries if when not in stops]
    return next((heard for heard in sources.heard(entries) if heard.id == turn), None)


def _search_name(turn: str, number: int) -> str:
    return f"{turn}:search:{number}"
