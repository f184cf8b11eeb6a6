"""Finishes captures and deliveries while a person waits."""

import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from wind.capture import problems, recordings, resting, spool, sweep, workers
from wind.capture.delivery import Sender
from wind.capture.problems import Problem
from wind.model.records import LOCAL
from wind.util.errors import NotFound

WORKER_TIMEOUT_SECONDS = 120
SETTLE_SECONDS = 3  # Most workers are done by then.
CAPTURE_AT_EXIT_SECONDS = 20
DYING_SECONDS = 2
DAEMON_SECONDS = 90  # Codex's ends a conversation about a minute after its client has left.
RETRY_PAUSES_SECONDS = (0, 1, 3, 6)  # For `wind up --wait`; a server may be restarting.
EXIT_TIMEOUT_SECONDS = 4  # How long leaving an agent may be held up by a slow server.
LOCAL_DELIVERY_SECONDS = 20  # Only a very large trace takes the local store that long.

State = Literal["delivered", "sending", "spooled"]


class Outcome(Struct):
    delivered: int
    left: list[Problem]


class Captured(Struct):
    trace_id: str
    redactions: dict[str, int]
    state: State


def flush() -> Outcome:
    deadline = time.monotonic() + WORKER_TIMEOUT_SECONDS
    sender = Sender()
    if not workers.wait(SETTLE_SECONDS):  # One may be stuck, so the rest goes first.
        sweep.Sweep().start(resting.Catalog().awake)
        sender.start()
        workers.wait(WORKER_TIMEOUT_SECONDS / 2)
    sender.timeout = max(deadline - time.monotonic(), 0)
    finish_round(sweep.Sweep(sender.timeout / 2), sender)
    return Outcome(len(sender.delivered), problems.held_up())


def finish_round(captures: sweep.Sweep, sender: Sender, *, begun: str | None = None) -> None:
    """Capture what has ended, but for the recording already `begun`, deliver it, and tidy up."""
    catalog = resting.Catalog()
    captures.start(recording for recording in catalog.awake if recording.folder.name != begun)
    sender.start()
    captures.finish()
    captures.start(recordings.requested())  # One of those captures found a secret that they share.
    captures.finish()
    sender.drain()
    sweep.tidy(catalog)


def waive_missing_values(prefix: str) -> None:
    from wind.capture import capture

    held = {one.trace_id for one in problems.current() if one.stage == "capture"}
    chosen = [recording for recording in resting.Catalog().awake if recording.trace_id in held]
    chosen = [
        recording
        for recording in chosen
        if len(prefix) >= 4 and recording.trace_id.startswith(prefix)
    ]
    if len(chosen) != 1:
        raise NotFound(f"{prefix} is not the id of one trace that is held", hint="run: wind flush")
    capture.waive_missing_values(chosen[0])


def move_to_local(prefix: str) -> Outcome:
    chosen = spool.entries(prefix) if prefix else []
    if not (chosen or (prefix and spool.reports(prefix))):
        raise NotFound(f"no trace {prefix} is waiting in the spool", hint="run: wind flush")
    sender = Sender(WORKER_TIMEOUT_SECONDS, to_local=True)
    for entry in chosen:
        sender.deliver(entry)
    for path in spool.reports(prefix):
        sender.deliver_report(path)
    left = [problem for problem in problems.held_up() if problem.trace_id.startswith(prefix)]
    return Outcome(len(sender.delivered), left)


def after_agent(
    session: str, pid: int, launched_at: float, *, waits: bool = False
) -> tuple[list[Captured], bool]:
    """Capture what the agent `pid` left. Return its traces, and whether any is still undelivered.

    Unless it `waits`, delivery gets a moment, and then goes on in the background.
    """
    for recording in _awake(session):
        with suppress(Exception):  # The sweep below meets the same failure, and records it.
            sweep.record_deaths(recording, just_exited=pid)
    deadline = time.monotonic() + EXIT_TIMEOUT_SECONDS
    workers.wait(EXIT_TIMEOUT_SECONDS)
    catalog = resting.Catalog()
    recent = (name for name, one in catalog.resting.items() if one.last_event_at >= launched_at)
    recordings_here = [
        x for x in [*catalog.awake, *map(recordings.named, recent)] if x.session == session
    ]
    touched = [
        recording
        for recording in recordings_here
        if any(event.time >= launched_at and event.kind != "gone" for event in recording.events())
    ]
    sweep.capture_ended(recordings_here, CAPTURE_AT_EXIT_SECONDS)
    if waits:
        _flush_until_delivered(touched)
    elif _untried():
        worker = workers.start()
        with suppress(subprocess.TimeoutExpired):
            worker.wait(max(deadline - time.monotonic(), 0))
        _wait_while(_is_on_its_way_to_local, touched, LOCAL_DELIVERY_SECONDS)
    is_sending = not (waits or workers.wait(0))
    captured = [
        Captured(recording.trace_id, progress.redactions, _state(recording.trace_id, is_sending))
        for recording in touched
        if (progress := recording.progress()).contents and not recording.is_pending()
    ]
    return captured, any(map(_is_undelivered, touched))


def _untried() -> set[str]:
    return spool.waiting() - {problem.trace_id for problem in problems.current()}


def _state(trace_id: str, is_sending: bool) -> State:
    if is_sending and trace_id in _untried():
        return "sending"
    return "spooled" if spool.entries(trace_id) else "delivered"


def _flush_until_delivered(touched: list[recordings.Recording]) -> None:
    _wait_while(_is_open, touched, DAEMON_SECONDS)
    for pause in RETRY_PAUSES_SECONDS:
        if not any(map(_is_undelivered, touched)):
            return
        time.sleep(pause)
        flush()


def await_deaths(session: str) -> None:
    """Give a killed agent's processes time to die. Its launcher can be gone before they are."""
    _wait_while(_is_open, _awake(session), DYING_SECONDS)


def _wait_while(
    holds: Callable[[recordings.Recording], bool],
    awaited: list[recordings.Recording],
    seconds: float,
) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline and any(map(holds, awaited)):
        time.sleep(0.1)


def _is_open(recording: recordings.Recording) -> bool:
    return any(not run.ended and sweep.is_alive(run) for run in recording.runs())


def _is_on_its_way_to_local(recording: recordings.Recording) -> bool:
    return recording.manifest.stream == LOCAL and recording.trace_id in _untried()


def _is_undelivered(recording: recordings.Recording) -> bool:
    return not recording.is_at_rest() or bool(spool.entries(recording.trace_id))


def _awake(session: str) -> list[recordings.Recording]:
    return [recording for recording in resting.Catalog().awake if recording.session == session]
