"""A running Codex conversation: which turn is searching, and whether it needs the person."""

import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from wind.agents.codex import calls, lines, rollouts, settings
from wind.agents.codex.lines import Line
from wind.agents.codex.reader import Reader
from wind.agents.protocols import Attention, SearchOrigin
from wind.agents.runs import HookEvent, Run
from wind.model import events
from wind.model.events import Event
from wind.model.messages import Status
from wind.model.records import Json, epoch_seconds

REPORTS_INTERRUPTED = True
NEEDS_POLLING = True
TEXT_SECONDS = 0.3
FLUSH_SECONDS = 5
OTHER_HOOKS_SECONDS = 90
STRAGGLER_SECONDS = 0.5  # A command that an interrupt kills is logged after the turn's end.
POLL_SECONDS = 0.02


_QUESTIONS = ("request_user_input", "request_permissions")
_CALLS_AND_OUTPUTS = (*lines.CALLS, *lines.OUTPUTS)


def conversation_in_mcp(meta: Json) -> str | None:
    conversation = meta.get("sessionId") or _about_turn(meta).get("session_id")
    return conversation if isinstance(conversation, str) else None


def locate(runs: Sequence[Run], query: str, meta: Json | None) -> SearchOrigin | None:
    """Find the turn and call that are searching; None for a subagent, which has its own turns."""
    if meta is None:
        session, thread = os.environ.get("CODEX_SESSION_ID"), os.environ.get("CODEX_THREAD_ID")
        turn, call, request = _turn_under_way(runs), os.environ.get("CODEX_TOOL_CALL_ID"), None
    else:
        about = _about_turn(meta)
        session, thread = conversation_in_mcp(meta), meta.get("threadId") or about.get("thread_id")
        turn, call, request = about.get("turn_id"), meta.get("callId"), meta.get("itemId")
    if not (isinstance(turn, str) and isinstance(call, str | None)):
        return None
    if session and thread and thread != session:
        return None
    deadline = time.monotonic() + TEXT_SECONDS
    while (before := _before(_lines_of(runs, turn), call, request)) is None:
        if time.monotonic() >= deadline:
            break
        time.sleep(POLL_SECONDS)
    texts = [
        event.text for event in _events(before or []) if isinstance(event, events.AssistantText)
    ]
    return SearchOrigin(turn, call, text_before="\n\n".join(texts))


def read(runs: Sequence[Run], turn: str) -> list[Event]:
    return _events(_lines_of(runs, turn))


def await_end(runs: Sequence[Run], stop: HookEvent, content: Json) -> list[Event] | None:
    """Wait for the turn to end on disk, and return its events; None if it went on.

    Codex writes a turn's end only after its hooks, any of which can send the model back to work.
    """
    turn, began = stop.turn or "", time.monotonic()
    may_go_on = stop.status == "completed" and settings.others_hook_stop(stop.worktree)
    while (status := _ending(found := _lines_of(runs, turn))) is None:
        waited = time.monotonic() - began
        if waited > (OTHER_HOOKS_SECONDS if may_go_on else FLUSH_SECONDS):
            return None if may_go_on or _went_on(runs, stop) else _events(found)
        if may_go_on and _went_on(runs, stop):
            return None
        time.sleep(POLL_SECONDS + waited / 20)
    if status != stop.status:  # It went on, and a later event reports how it did end.
        return None
    if status == "interrupted":
        time.sleep(STRAGGLER_SECONDS)
        return read(runs, turn)
    return _events(found)


def _about_turn(meta: Json) -> Json:
    about = meta.get("x-codex-turn-metadata")
    about = lines.value_of(about) if isinstance(about, str) else about
    return about if isinstance(about, dict) else {}


def _turn_under_way(runs: Sequence[Run]) -> str | None:
    """Find the current turn's id, which no variable gives.

    A turn that Codex began by itself fires no hook, so it is found in the rollout.
    """
    rollout = rollouts.latest(runs)
    on_disk = None
    for line in rollouts.last_lines(rollout.path) if rollout else ():
        if line.kind in lines.ENDINGS:
            break
        if line.kind == "task_started":  # No model has been asked: the person typed `!`.
            return None
        if line.kind == "turn_context":
            on_disk = line.payload.turn_id
            break
    recorded = [
        e for run in runs if not run.ended for e in run.events if e.kind in ("prompt", "stop")
    ]
    return recorded[-1].turn if recorded and recorded[-1].kind == "prompt" else on_disk


def _before(turn: list[Line], call: str | None, request: object) -> list[Line] | None:
    """Return the lines before a call, or before the script it is nested in; None if not on disk."""
    running: dict[str | None, int] = {}
    for index, line in enumerate(turn):
        payload = line.payload
        if (call and call in (payload.call_id, payload.item.id)) or (
            request and request == payload.id
        ):
            return turn[:index]
        if line.kind in lines.CALLS and calls.is_script(payload):
            running[payload.call_id] = index
        elif line.kind in lines.OUTPUTS:
            running.pop(payload.call_id, None)
    return turn[: max(running.values())] if running and not request else None


def _lines_of(runs: Sequence[Run], turn: str) -> list[Line]:
    recorded = [event for run in runs for event in run.events]
    first = next(
        (index for index, event in enumerate(recorded) if event.turn == turn), len(recorded)
    )
    earlier = [event.size for event in recorded[:first] if event.turn and event.size]
    for path in reversed(rollouts.named_by(runs)):
        for start in dict.fromkeys([*earlier[-1:], 0]):
            if found := list(_turn_in(path, start, turn)):
                return found
    return []


def _turn_in(path: Path, start: int, turn: str) -> Iterator[Line]:
    """Yield a turn's lines up to the next turn, and after that the commands that outlived it."""
    mark = turn.encode()
    inside = begun = False
    for raw in rollouts.raw_lines(path, start):
        if not (inside or mark in raw):
            continue
        line = lines.parse(raw)
        named = line.payload.turn_id
        if line.kind == "task_started":
            inside = named == turn
            begun |= inside
        if (begun and named == turn) or (inside and named is None):
            yield line


def _events(turn: list[Line]) -> list[Event]:
    compactions = {line.payload.compaction_response_id for line in turn} - {None}
    own = [line for line in turn if line.payload.response_id not in compactions]
    return list(Reader().thread(events.Thread(), _as_begun(own)))


def _as_begun(turn: list[Line]) -> list[Line]:
    """Sort nested calls by their start: each is logged at its end, maybe after the final text."""
    direct = {line.payload.call_id for line in turn if line.kind in lines.CALLS}
    keyed, latest = [], 0
    for line in turn:
        began = line.payload.started_at_ms or latest
        latest = max(latest, began)
        is_nested = line.kind in calls.ITEMS and line.payload.item.id not in direct
        keyed.append((began if is_nested else latest, line))
    return [line for _, line in sorted(keyed, key=lambda pair: pair[0])]


def _ending(turn: list[Line]) -> Status | None:
    for line in turn:
        if line.kind == "turn_aborted":
            return "interrupted"
        if line.kind == "task_complete":
            return "failed" if line.payload.error else "completed"
    return None


def _went_on(runs: Sequence[Run], stop: HookEvent) -> bool:
    rollout = rollouts.latest(runs)
    if rollout is None or stop.size is None:
        return False
    since = map(lines.parse, rollouts.raw_lines(rollout.path, stop.size))
    return any(line.kind in ("HookPrompt", *lines.CALLS) for line in since)


def attention(runs: Sequence[Run], run: Run) -> Attention:
    if (request := _open_request(run)) is not None:
        return Attention("waiting", request.time)
    rollout = rollouts.latest([run])
    for line in rollouts.last_lines(rollout.path) if rollout else ():
        if line.kind in lines.ENDINGS:  # A turn that fails fires no hook.
            return Attention("idle", _time(line), line.payload.turn_id)
        if line.kind in lines.CALLS and line.payload.name in _QUESTIONS:
            return Attention("waiting", _time(line))
        if line.kind in ("task_started", "UserMessage", "AgentMessage", *_CALLS_AND_OUTPUTS):
            break
    return Attention("working")


def _open_request(run: Run) -> HookEvent | None:
    """Find the latest request for a permission, unless something has finished since.

    Codex logs neither the request nor its answer.
    """
    request = next((event for event in reversed(run.events) if event.asks), None)
    if request is None:
        return None
    if request.subagent:
        asking = rollouts.family(run.conversation, [run]).subagents
        rollout = next((one for one in asking if one.header.id == request.subagent), None)
    else:
        rollout = rollouts.latest([run])
    if rollout is None:
        return None
    finishing = (*lines.ENDINGS, *lines.OUTPUTS, *calls.ITEMS)
    last = next((x for x in rollouts.last_lines(rollout.path) if x.kind in finishing), None)
    return None if last and (_time(last) or 0) > request.time else request


def _time(line: Line) -> float | None:
    completed = line.payload.completed_at_ms  # The line itself is written a little later.
    return completed / 1000 if completed else epoch_seconds(line.timestamp)
