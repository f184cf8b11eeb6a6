"""A conversation's hook events, grouped into runs. A run is one process's time in it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from msgspec import Struct

from wind.model.messages import Status

LOST = "lost"

# `gone`: the process was found dead at some later time, so nothing is known of the transcript.
# `call` comes before a tool runs, and `tool` after.
Kind = Literal["start", "prompt", "call", "tool", "stop", "end", "gone", "disconnect", "connect"]


class HookEvent(Struct, omit_defaults=True):
    version: int
    kind: Kind
    time: float
    pid: int = 0
    worktree: str | None = None
    transcript: str | None = None
    size: int | None = None  # Of the transcript at that moment; None if it did not exist.
    reflog: int | None = None  # The size of the worktree's reflog, which dates its commits exactly.
    modified: float | None = None  # The transcript's last change.
    connected_at: float | None = None  # When the worktree's manifest was written.
    background: int = 0  # Whether a daemon ran the hook, and hid the person's WIND_TRACE.
    alone: int = 0  # On a run with no start: no unconnected process had been seen by then.
    source: str | None = None
    reason: str | None = None
    turn: str | None = None
    earlier_turns: str = ""  # Each as ID@TIME, from a process that repeats them in case of a miss.
    model: str | None = None
    provider: str | None = None  # Whose model it is, for an agent that has a login for each.
    mcp_server: str | None = None
    status: Status | None = None  # Of the turn that a `stop` closes.
    ends: int = 0  # Set on a `stop` by an agent whose end cannot be relied on: capture now.
    call: str | None = None
    searching: int = 0  # Whether the call looks like a wind search.
    asks: int = 0  # Whether the agent asks for a permission or an answer. It may not be waiting.
    subagent: str | None = None
    duration_ms: float | None = None

    @property
    def begins_run(self) -> bool:
        return self.kind == "start" and self.source != "compact"

    @property
    def closes_run(self) -> bool:
        return self.kind in ("end", "gone") or bool(self.ends)


class Run(Struct):
    events: list[HookEvent]
    adopted: bool = False  # Its first event came mid-run, and it is to be captured from its start.
    ended: bool = False
    turn_by_turn: bool = False  # Whether to capture its finished turns, though it goes on.
    conversation: str = ""
    unconnected_at: float | None = None  # When a hook last saw an unconnected process in it.
    # JSON lines of {"time", "pid", "entry"}, in no order; may not exist.
    journal: Path | None = None

    @property
    def pid(self) -> int:
        return self.events[0].pid

    @property
    def source(self) -> str | None:
        """Return how the run began, or None if that was not recorded."""
        first = self.events[0]
        return (first.source or "startup") if first.begins_run else None

    @property
    def is_fresh(self) -> bool:
        """Tell whether the transcript began with this run."""
        return self.source in ("startup", "clear", "fork")

    @property
    def began_at(self) -> float:
        return self.events[0].time

    @property
    def may_follow_unconnected(self) -> bool:
        """Tell whether an unconnected process may have been in the conversation before it."""
        return self.unconnected_at is not None and not self.events[0].alone

    @property
    def was_alone(self) -> bool:
        """Tell whether no unconnected process has been seen there since the run began."""
        return self.unconnected_at is None or self.unconnected_at < self.began_at

    @property
    def worktree(self) -> str | None:
        return next((event.worktree for event in self.events if event.worktree), None)

    @property
    def turns(self) -> set[str]:
        return {event.turn for event in self.events if event.turn} | self.repeated_turns

    @property
    def repeated_turns(self) -> set[str]:
        """Return the turns that a later hook named again, if they began while connected."""
        return {
            turn
            for event in self.events
            for turn, _, began in (one.partition("@") for one in event.earlier_turns.split())
            if float(began) >= (event.connected_at or self.connected_at)
        }

    @property
    def connected_at(self) -> float:
        return next((one.connected_at for one in self.events if one.connected_at), float("inf"))

    @property
    def end_reason(self) -> str:
        ends = [event.reason or "unknown" for event in self.events if event.kind == "end"]
        if self.events[-1].ends and not ends:
            return self.events[-1].reason or "unknown"
        return ends[-1] if ends else LOST

    @property
    def last_event_at(self) -> float:
        return max(event.time for event in self.events if event.kind != "gone")

    @property
    def finished_at(self) -> float:
        """Return when it last finished a turn; 0 if it has not."""
        return next((event.time for event in reversed(self.events) if event.kind == "stop"), 0)

    @property
    def only_started(self) -> bool:
        """Tell whether it only started and vanished."""
        return all(event.kind in ("start", "gone") for event in self.events)


def group(events: Iterable[HookEvent], *, from_start: bool) -> list[Run]:
    """Group hook events into runs.

    A disconnect drops the runs that were going on, and every event until the next consent.
    """
    runs: list[Run] = []
    latest: dict[int, Run] = {}
    over: set[int] = set()  # The pids whose latest run has had its end.
    connected, may_adopt = True, from_start
    for event in events:
        # After a run's end, a prompt begins another.
        continues = event.pid in latest and not (event.kind == "prompt" and event.pid in over)
        if event.kind == "disconnect":
            runs = [run for run in runs if run.ended]
            connected, latest = False, {}
        elif event.kind == "connect":
            connected, may_adopt = True, event.source == "connect"
        elif event.begins_run or (connected and not continues):
            if event.kind == "gone":
                continue
            if event.pid in latest:
                latest[event.pid].ended = True
            run = Run([event], may_adopt and not event.begins_run, ended=event.closes_run)
            latest[event.pid] = run
            over.discard(event.pid)
            runs.append(run)
            connected, may_adopt = True, False
        elif connected:
            run = latest[event.pid]
            run.events.append(event)
            if event.closes_run or event.kind == "prompt":  # A prompt: it was not over after all.
                run.ended = event.closes_run
        if event.ends or event.kind == "end":
            over.add(event.pid)
    return runs


def is_disconnected(events: Iterable[HookEvent]) -> bool:
    switches = [e.kind for e in events if e.kind in ("connect", "disconnect") or e.begins_run]
    return switches[-1:] == ["disconnect"]
