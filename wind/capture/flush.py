"""Bringing captures and deliveries to an end while a person waits."""

import subprocess
import time
from contextlib import suppress

from msgspec import Struct

from wind.capture import problems, recordings, resting, spool, sweep
from wind.capture.delivery import Courier
from wind.capture.problems import Problem
from wind.util import files, locations, paths
from wind.util.errors import NotFound

WORKER_PATIENCE_SECONDS = 120
SETTLE_SECONDS = 3  # Most workers are done by then.
CAPTURE_AT_EXIT_SECONDS = 20
EXIT_PATIENCE_SECONDS = 4  # How long leaving an agent may be held up by a slow server.


class Outcome(Struct):
    delivered: int
    left: list[Problem]


class Captured(Struct):
    trace_id: str
    redactions: dict[str, int]
    waiting: bool


def wait_for_workers(patience: float) -> bool:
    if not paths.workers_lock().exists():
        return True
    with files.locked(paths.workers_lock(), patience) as idle:
        return idle


def flush() -> Outcome:
    deadline = time.monotonic() + WORKER_PATIENCE_SECONDS
    courier = Courier()
    if not wait_for_workers(SETTLE_SECONDS):  # One may be stuck, so the rest goes first.
        sweep.Sweep().start(resting.Catalog().awake)
        courier.start()
        wait_for_workers(WORKER_PATIENCE_SECONDS / 2)
    courier.patience = max(deadline - time.monotonic(), 0)
    catalog, captures = resting.Catalog(), sweep.Sweep(courier.patience / 2)
    captures.start(catalog.awake)
    courier.start()
    captures.finish()
    courier.drain()
    sweep.tidy(catalog)
    return Outcome(len(courier.delivered), problems.held_up())


def waive_missing_values(prefix: str) -> None:
    from wind.capture import capture

    held = {one.trace_id for one in problems.current() if one.stage == "capture"}
    chosen = [note for note in resting.Catalog().awake if note.trace_id in held]
    chosen = [note for note in chosen if len(prefix) >= 4 and note.trace_id.startswith(prefix)]
    if len(chosen) != 1:
        raise NotFound(f"{prefix} is not the id of one trace that is held", hint="run: wind flush")
    capture.waive_missing_values(chosen[0])


def move_to_local(prefix: str) -> Outcome:
    chosen = [entry for entry in spool.entries() if prefix and entry.trace_id.startswith(prefix)]
    if not (chosen or (prefix and spool.remarks(prefix))):
        raise NotFound(f"no trace {prefix} is waiting in the spool", hint="run: wind flush")
    courier = Courier(WORKER_PATIENCE_SECONDS, to_local=True)
    for entry in chosen:
        courier.deliver(entry)
    for path in spool.remarks(prefix):
        courier.deliver_remark(path)
    left = [problem for problem in problems.held_up() if problem.trace_id.startswith(prefix)]
    return Outcome(len(courier.delivered), left)


def after_agent(session: str, pid: int, launched_at: float) -> list[Captured]:
    """Capture what the agent `pid` left. Delivery gets a moment, then goes on in the background."""
    for note in _awake(session):
        with suppress(Exception):  # The sweep below meets the same failure, and records it.
            sweep.note_deaths(note, just_exited=pid)
    deadline = time.monotonic() + EXIT_PATIENCE_SECONDS
    wait_for_workers(EXIT_PATIENCE_SECONDS)
    catalog = resting.Catalog()
    recent = (name for name, one in catalog.resting.items() if one.last_heard >= launched_at)
    notes_here = [
        x for x in [*catalog.awake, *map(recordings.named, recent)] if x.session == session
    ]
    touched = [
        note
        for note in notes_here
        if any(event.time >= launched_at and event.kind != "gone" for event in note.events())
    ]
    sweep.capture_ended(notes_here, CAPTURE_AT_EXIT_SECONDS)
    tried = {problem.trace_id for problem in problems.current()}
    if any(entry.trace_id not in tried for entry in spool.entries()):
        with suppress(subprocess.TimeoutExpired):
            start_worker().wait(max(deadline - time.monotonic(), 0))
    return [
        Captured(note.trace_id, progress.redactions, bool(spool.entries(note.trace_id)))
        for note in touched
        if (progress := note.progress()).contents and not note.is_pending()
    ]


def _awake(session: str) -> list[recordings.Note]:
    return [note for note in resting.Catalog().awake if note.session == session]


def start_worker() -> "subprocess.Popen[bytes]":
    null = subprocess.DEVNULL
    return subprocess.Popen(
        locations.own_command("worker"),
        stdin=null,
        stdout=null,
        stderr=null,
        start_new_session=True,
    )
