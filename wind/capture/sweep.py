"""Finds conversations that have ended, with or without a word, and captures them."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

import psutil

from wind import log, paths
from wind.agents.runs import LOST, Run
from wind.capture import marks, notes, problems, spool
from wind.capture.notes import Note
from wind.errors import explain

UNSENT_RECORD_SECONDS = 300
CLOCK_SLACK_SECONDS = 5  # A process's start time is derived from the boot time, which drifts.


def is_alive(run: Run) -> bool:
    try:
        process = psutil.Process(run.pid)
        reused = process.create_time() > run.events[-1].time + CLOCK_SLACK_SECONDS
        return not reused and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return True


def note_deaths(note: Note, just_exited: int | None = None) -> None:
    """`just_exited` is a process seen to exit this instant: all that is on disk is its own."""
    for run in note.runs():
        if run.ended:
            continue
        if run.pid == just_exited:
            size = max((path.stat().st_size for path in note.transcripts()), default=None)
            note.add("end", pid=run.pid, reason=LOST, size=size)
        elif not is_alive(run):
            note.add("gone", pid=run.pid)


def capture_ended(chosen: Iterable[Note]) -> None:
    from wind.capture import capture, secrets

    for note in chosen:
        if note.is_asleep():
            continue
        try:
            note_deaths(note)
            if note.is_pending():
                capture.capture(note)
            else:
                secrets.forget_unheld(note)  # A disconnect ends a run with no capture.
                if not (note.folder / secrets.SAVED).exists():  # That must go with its transcript.
                    note.sleep_if_at_rest()
                capture.discard_if_spent(note)
        except Exception as error:  # One broken note must not hold up the others.
            problems.record(note.trace_id, "capture", explain(error))


def capture_everything() -> None:
    every_note = list(notes.find())
    capture_ended(every_note)
    for marked in filter(marks.waiting, every_note):
        log.best_effort("turn records", partial(_report_lost_turns, marked))
    for marker in paths.running().glob("*"):
        pid = marker.name.partition(".")[0]
        if pid.isdigit() and not psutil.pid_exists(int(pid)):
            with suppress(FileNotFoundError):
                os.unlink(marker)
    for record in paths.sessions().glob("turn-*.json"):  # Its sender was killed.
        with suppress(FileNotFoundError):
            if time.time() - record.stat().st_mtime > UNSENT_RECORD_SECONDS:
                record.unlink()
    # The person may have given up on a trace by deleting its note or its entry.
    noted = {note.trace_id: note for note in every_note}
    for problem in problems.current():
        note = noted.get(problem.trace_id)
        if problem.stage == "delivery" and problem.trace_id not in spool.waiting():
            problems.clear(problem.trace_id, "delivery")
        elif problem.stage == "capture" and (note is None or _is_settled(note)):
            problems.clear(problem.trace_id, "capture")


def _report_lost_turns(note: Note) -> None:
    """A process that died fires no further hook, which would have reported its last turn."""
    from wind.capture import turn_records

    runs = note.runs()
    if runs and all(run.ended for run in runs) and runs[-1].end_reason == LOST:
        for path in turn_records.write_due(note, runs[-1].events[-1], {}):
            log.best_effort("a turn record", partial(turn_records.send, path))


def _is_settled(note: Note) -> bool:
    try:
        return not note.is_pending()
    except Exception:
        return False
