"""Works out a run's state, and since when, from its hook events and its transcript's tail."""

import time
from typing import Literal

from msgspec import Struct

from wind.agents.protocols import Attention
from wind.agents.runs import LOST, HookEvent, Run
from wind.capture import recordings
from wind.capture.recordings import Recording
from wind.util import log

State = Literal["working", "waiting", "idle", "failed", "ended", "lost"]

_STOP_HOOKS_SECONDS = 2  # An agent still calls itself busy while they run.


class RunState(Struct):
    state: State
    since: float
    turn: str | None  # The latest one.


def of(recording: Recording, runs: list[Run], run: Run) -> RunState:
    """Find the run's state. A failure that fired no hook shows only in `last_message.of`."""
    edges = [event for event in run.events if event.kind in ("prompt", "stop") and event.turn]
    turn = edges[-1].turn if edges else None
    edge = next((x for x in reversed(run.events) if x.kind in ("prompt", "stop")), run.events[0])
    at_rest = RunState("failed" if has_failed(run, edge) else "idle", edge.time, turn)
    if not is_open(runs, run):
        if run.end_reason == LOST or not run.ended:
            return RunState("lost", run.last_event_at, turn)
        return at_rest if at_rest.state == "failed" else RunState("ended", run.last_event_at, turn)
    seen = log.best_effort("a transcript's tail", lambda: recording.agent.live.attention(runs, run))
    seen = seen or Attention("working")
    # Outside a prompt's turn, a subagent can ask, and a Stop hook or a queue can start more work.
    goes_on = seen.state == "working" and seen.since and _has_stopped_a_while_ago(edge)
    if edge.kind == "prompt" or seen.state == "waiting" or goes_on:
        return RunState(seen.state, seen.since or edge.time, seen.turn or turn)
    at_rest.turn = seen.turn or turn
    return at_rest


def has_failed(run: Run, stop: HookEvent) -> bool:
    """Tell whether a hook reported a failure. Cursor follows an interrupt with one."""
    statuses = {event.status for event in run.events if event.turn == stop.turn}
    return stop.status == "failed" and "interrupted" not in statuses


def is_open(runs: list[Run], run: Run) -> bool:
    """Tell whether the person can go on in it. Cursor's runs end at every stop."""
    last = run.events[-1]
    return is_running(run.pid, last.time) if last.ends and run is runs[-1] else is_live(run)


def is_running(pid: int, seen_at: float) -> bool:
    """Tell whether the process that had `pid` at `seen_at` is still running."""
    return is_live(Run([HookEvent(recordings.VERSION, "start", seen_at, pid)]))


def is_live(run: Run) -> bool:
    if run.ended:
        return False
    from wind.capture import sweep  # psutil is slow to import.

    return sweep.is_alive(run)


def _has_stopped_a_while_ago(edge: HookEvent) -> bool:
    return edge.kind == "stop" and time.time() - edge.time > _STOP_HOOKS_SECONDS
