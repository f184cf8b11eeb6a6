"""A running opencode conversation: which turn is searching, and whether it needs the person."""

import os
import time
from collections.abc import Sequence

from wind.agents.opencode import database, rows
from wind.agents.opencode.reader import Reader
from wind.agents.opencode.rows import Message
from wind.agents.protocols import Attention, SearchOrigin
from wind.agents.runs import HookEvent, Run
from wind.model import events
from wind.model.events import Event
from wind.model.records import Json

REPORTS_INTERRUPTED = True
NEEDS_POLLING = False
FLUSH_SECONDS = 5
POLL_SECONDS = 0.1


def conversation_in_mcp(meta: Json) -> str | None:
    return None


def locate(runs: Sequence[Run], query: str, meta: Json | None) -> SearchOrigin | None:
    """Find the turn that is searching, from the plugin's variables.

    There is none for a subagent, to which the plugin names no turn, or for a `!` command, whose
    turn was never announced.
    """
    turn = os.environ.get("WIND_OPENCODE_TURN")
    recorded = (event for run in runs if not run.ended for event in run.events)
    if meta is None and turn and any(e.turn == turn and e.kind != "tool" for e in recorded):
        return SearchOrigin(turn, os.environ.get("WIND_OPENCODE_CALL") or None)
    return None


def read(runs: Sequence[Run], turn: str) -> list[Event]:
    return _events(*_stored(runs, turn))


def await_end(runs: Sequence[Run], stop: HookEvent, content: Json) -> list[Event] | None:
    """Wait for the turn's last message to be complete, and return the turn's events.

    An interrupted or failed turn goes idle before its last message says so.
    """
    deadline, before = time.monotonic() + FLUSH_SECONDS, None
    while time.monotonic() < deadline:
        session, messages = _stored(runs, stop.turn or "")
        last = messages[-1] if messages else None
        # A refused permission ends a turn on a call, which looks like the moment between two steps.
        if last and _is_complete(last) and (_ends_turn(last) or last == before):
            return _events(session, messages)
        before = last
        time.sleep(POLL_SECONDS)
    return None


def attention(runs: Sequence[Run], run: Run) -> Attention:
    closed = [index for index, event in enumerate(run.events) if event.kind == "stop"]
    recorded = run.events[max(closed, default=0) :]
    requests = {event.call: event for event in recorded if event.call}
    if unanswered := [event.time for event in requests.values() if event.kind == "call"]:
        return Attention("waiting", unanswered[0])
    turn = next((e.turn for e in reversed(run.events) if e.turn and not e.subagent), None)
    messages = _stored(runs, turn)[1] if turn else []
    if not turn or (messages and _is_complete(messages[-1]) and _ends_turn(messages[-1])):
        return Attention("idle")
    answered = [event.time for event in requests.values()] if recorded[-1].kind != "stop" else []
    return Attention("working", max(answered, default=None))


def _is_complete(message: Message) -> bool:
    return bool(rows.at(message.info, "time", "completed"))


def _ends_turn(message: Message) -> bool:
    return bool(message.info.get("error")) or rows.is_final(message)


def _events(session: Json, messages: list[Message]) -> list[Event]:
    return [x for x in Reader().main(session, messages) if not isinstance(x, events.Thread)]


def _stored(runs: Sequence[Run], turn: str) -> tuple[Json, list[Message]]:
    """Read a turn's session and messages, including those that continue it past a compaction."""
    path = database.holding(runs, turn)
    if path is None:
        return {}, []
    answered = {e.turn for run in runs for e in run.events if e.kind == "tool"}
    with database.reading(path) as source:
        name = source.session_of(turn) or ""
        found: list[Message] = []
        openers, open_to_more = {turn}, False
        for header in source.headers(name):
            if header.id == turn or (header.role == "assistant" and header.answers in openers):
                found.append(source.message(header.id))
                open_to_more = open_to_more or header.id == turn
            elif header.role == "user" and open_to_more:
                message = source.message(header.id)
                opening = rows.opening(message.parts)
                open_to_more = header.id in answered and opening not in ("shell", "compaction")
                if open_to_more:
                    openers.add(header.id)
                    found.append(message)
        return next(iter(source.sessions("id", name)), {}), found
