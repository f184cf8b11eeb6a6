"""Bringing captures and deliveries to an end while a person waits."""

import subprocess
import time
from contextlib import suppress

from msgspec import Struct

from wind import files, lookup, paths
from wind.capture import notes, problems, spool, sweep
from wind.capture.delivery import Courier
from wind.capture.problems import Problem
from wind.errors import NotFound

WORKER_PATIENCE_SECONDS = 120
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
    wait_for_workers(WORKER_PATIENCE_SECONDS)
    sweep.capture_everything()
    courier = Courier(WORKER_PATIENCE_SECONDS)
    courier.drain()
    return Outcome(len(courier.delivered), problems.held_up())


def move_to_local(prefix: str) -> Outcome:
    chosen = [entry for entry in spool.entries() if prefix and entry.trace_id.startswith(prefix)]
    if not (chosen or (prefix and spool.remarks(prefix))):
        raise NotFound(f"no trace {prefix} is waiting in the spool", hint="run: wind flush")
    courier = Courier(None, to_local=True)
    for entry in chosen:
        courier.deliver(entry)
    for path in spool.remarks(prefix):
        courier.deliver_remark(path)
    left = [problem for problem in problems.held_up() if problem.trace_id.startswith(prefix)]
    return Outcome(len(courier.delivered), left)


def after_agent(session: str, pid: int, launched_at: float) -> list[Captured]:
    """Capture what the agent `pid` left. Delivery gets a moment, then goes on in the background."""
    for note in notes.find(session=session):
        with suppress(Exception):  # The sweep below meets the same failure, and records it.
            sweep.note_deaths(note, just_exited=pid)
    deadline = time.monotonic() + EXIT_PATIENCE_SECONDS
    wait_for_workers(EXIT_PATIENCE_SECONDS)
    touched = [
        note
        for note in notes.find(session=session)
        if any(event.time >= launched_at and event.kind != "gone" for event in note.events())
    ]
    sweep.capture_ended(notes.find(session=session))
    tried = {problem.trace_id for problem in problems.current()}
    if any(entry.trace_id not in tried for entry in spool.entries()):
        with suppress(subprocess.TimeoutExpired):
            start_worker().wait(max(deadline - time.monotonic(), 0))
    return [
        Captured(note.trace_id, progress.redactions, bool(spool.entries(note.trace_id)))
        for note in touched
        if (progress := note.progress()).contents and not note.is_pending()
    ]


def start_worker() -> "subprocess.Popen[bytes]":
    null = subprocess.DEVNULL
    return subprocess.Popen(
        lookup.own_command("worker"), stdin=null, stdout=null, stderr=null, start_new_session=True
    )
