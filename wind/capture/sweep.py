"""Finds conversations that have ended, with or without an end hook, and captures them."""

import os
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

import psutil

from wind.agents.runs import LOST, Run
from wind.capture import problems, recordings, resting, running_spool, spool
from wind.capture.hooks import reserve
from wind.capture.recordings import Recording
from wind.capture.searches import searched_turns
from wind.util import log, paths
from wind.util.errors import explain
from wind.util.jobs import Jobs

UNSENT_RECORD_SECONDS = 300
CLOCK_SLACK_SECONDS = 5  # A process's start time is derived from the boot time, which drifts.
STUCK_SECONDS = 45  # A capture that does nothing for this long is no longer waited for.
JOURNAL_SECONDS = 90 * 24 * 3600  # For a conversation that has no transcript but its journal.
SPENT_AFTER_SECONDS = 24 * 3600  # Long after any worker that could still be using the recording.


class Sweep:
    """One round of captures. It waits `timeout` seconds for another process's capture."""

    def __init__(self, timeout: float = 0) -> None:
        self._deadline = time.monotonic() + timeout
        self._jobs = Jobs(STUCK_SECONDS)

    def start(self, chosen: Iterable[Recording]) -> None:
        """Capture what has ended. One that is slow goes on in the background."""
        for recording in chosen:
            try:
                record_deaths(recording)
                if recording.is_pending():
                    self._jobs.start(recording.trace_id, partial(self._capture, recording))
            except Exception as error:  # One broken recording must not hold up the others.
                problems.record(recording.trace_id, "capture", explain(error))

    def finish(self) -> None:
        for trace_id in self._jobs.finish():
            problems.record_stuck(trace_id)

    def _capture(self, recording: Recording) -> None:
        from wind.capture import capture

        capture.capture(recording, max(self._deadline - time.monotonic(), 0))


def capture_ended(chosen: Iterable[Recording], timeout: float = STUCK_SECONDS) -> None:
    sweep = Sweep(timeout)
    sweep.start(chosen)
    sweep.finish()


def is_alive(run: Run) -> bool:
    try:
        process = psutil.Process(run.pid)
        reused = process.create_time() > run.events[-1].time + CLOCK_SLACK_SECONDS
        return not reused and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return True


def record_deaths(recording: Recording, just_exited: int | None = None) -> None:
    """End the runs whose processes have died.

    `just_exited` is a process seen to exit this instant, so all that is on disk is its own.
    """
    for run in recording.runs():
        if run.ended:
            continue
        if run.pid == just_exited:
            size = max((path.stat().st_size for path in recording.transcripts()), default=None)
            recording.add("end", pid=run.pid, reason=LOST, size=size)
        elif not is_alive(run):
            recording.add("gone", pid=run.pid)


def tidy(catalog: resting.Catalog) -> None:
    """Clean up after a round of captures, with a time limit: reading agents' folders can hang."""
    jobs = Jobs(STUCK_SECONDS)
    jobs.start("tidying", partial(log.best_effort, "tidying", partial(_tidy, catalog)))
    jobs.finish()


def _tidy(catalog: resting.Catalog) -> None:
    _clear_settled_problems(catalog.awake)
    for searched in filter(searched_turns.waiting, catalog.awake):
        log.best_effort("turn records", partial(_report_lost_turns, searched))
    _remove_leftovers()
    spent = [recordings.named(name) for name, one in catalog.resting.items() if one.may_be_spent()]
    for recording in [*catalog.awake, *spent]:
        log.best_effort("putting a recording to rest", partial(_put_to_rest, recording, catalog))
    catalog.save()
    reserve.refill()


def _put_to_rest(recording: Recording, catalog: resting.Catalog) -> None:
    from wind.capture.secrets import known_values

    if recording.is_at_rest():
        known_values.forget_unheld(recording)  # A disconnect ends a run with no capture.
        _discard_if_spent(recording)
        catalog.add_if_at_rest(recording)


def _discard_if_spent(recording: Recording) -> None:
    """Delete a recording once its transcript is gone. Until then, a resume could add to it."""
    from wind.capture.secrets import known_values

    events = recording.events()
    if (
        not events
        or recording.transcripts() not in ([], [recording.journal])
        or spool.entries(recording.trace_id)
    ):
        return
    age = time.time() - events[-1].time
    if recording.journal.exists() and age < JOURNAL_SECONDS:
        return
    with recording.locked("capture"):
        if recording.is_at_rest():
            (recording.folder / known_values.SAVED).unlink(missing_ok=True)
            if age > SPENT_AFTER_SECONDS:
                shutil.rmtree(recording.folder)


def _remove_leftovers() -> None:
    for marker in paths.running().glob("*"):
        pid = marker.name.partition(".")[0]
        if pid.isdigit() and not psutil.pid_exists(int(pid)):
            with suppress(FileNotFoundError):
                os.unlink(marker)
    for record in paths.sessions().glob("turn-*.json"):  # Its sender was killed.
        with suppress(FileNotFoundError):
            if time.time() - record.stat().st_mtime > UNSENT_RECORD_SECONDS:
                record.unlink()


def _clear_settled_problems(awake: list[Recording]) -> None:
    """Clear problems that are over, as when the person deleted the recording or spool entry."""
    current = problems.current()
    recorded = {recording.trace_id: recording for recording in awake} if current else {}
    unsent = spool.waiting() | running_spool.waiting().keys()
    for problem in current:
        recording = recorded.get(problem.trace_id)
        if problem.stage == "delivery" and problem.trace_id not in unsent:
            problems.clear(problem.trace_id, "delivery")
        elif problem.stage == "capture" and (recording is None or _is_settled(recording)):
            problems.clear(problem.trace_id, "capture")


def _report_lost_turns(recording: Recording) -> None:
    """Report the last turn that searched of a process that died, since no hook will."""
    from wind.capture.searches import turn_records

    runs = recording.runs()
    if runs and all(run.ended for run in runs) and runs[-1].end_reason == LOST:
        for path in turn_records.write_due(recording, runs[-1].events[-1], {}):
            log.best_effort("a turn record", partial(turn_records.send, path))


def _is_settled(recording: Recording) -> bool:
    try:
        return not recording.is_pending()
    except Exception:
        return False
