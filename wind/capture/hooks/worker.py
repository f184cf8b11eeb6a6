"""The worker: the detached process that a hook starts for its slow work."""

import json
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from wind.capture import exclusions, provenance, recordings
from wind.capture.recordings import Recording
from wind.capture.searches import searched_turns
from wind.capture.secrets import agent_keys, known_values
from wind.capture.status import notifications
from wind.model.records import Json
from wind.util import files, locations, log
from wind.util.jobs import Jobs

if TYPE_CHECKING:
    from wind.agents.transcripts import Selection

TURN_RECORD_SECONDS = 60
TURN_END_SECONDS = 3  # Whatever is written later goes with the next turn.
COALESCE_SECONDS = 2  # Stops that come this close together lead to one capture.


def take_over(
    folder: str,
    event: Json,
    env_files: list[bytes],
    observing: int,
    *,
    is_first: bool,
    observe: bool,
    content: Json,
    journal: Json | None,
) -> None:
    """Finish handling a hook event in the hook's child process.

    It first saves what can be learned only at this moment, and in this environment.
    """
    recording, kind = Recording(Path(folder)), event["kind"]
    log.best_effort("syncing a recording", recording.sync)
    if observe:
        log.best_effort(
            "gathering secrets", lambda: known_values.gather(recording, event, env_files)
        )
    if journal and not exclusions.has(recording.conversation, exclusions.FORGOTTEN):
        log.best_effort("the journal", lambda: _add_to_journal(recording, event, journal))
    if is_first or kind in ("start", "stop", "end"):
        log.best_effort("the agent's key", lambda: _track_keys(recording))
        log.best_effort("saving facts", lambda: _save_facts(recording, kind))
    os.close(observing)
    log.best_effort("notifying", lambda: notifications.after_hook(recording, event, content))
    # Either may wait on a server, so neither waits for the other.
    reports = Jobs(TURN_RECORD_SECONDS * 3, head_start=0)
    if kind in ("prompt", "stop", "end") and searched_turns.waiting(recording):
        report = partial(_report_turns, recording, event, content)
        reports.start("turn records", partial(log.best_effort, "turn records", report))
    log.best_effort("a worker's round", lambda: _go_on(recording, event, content))
    reports.finish()


def _go_on(recording: Recording, event: Json, content: Json) -> None:
    """Capture and deliver whatever the event has made due."""
    name, is_turn = recording.folder.name, event["kind"] == "stop" and not event.get("ends")
    if event["kind"] not in ("start", "stop", "end"):
        return
    if is_turn and not _await_turn(recording, event, content):
        return
    if event.get("ends"):
        time.sleep(COALESCE_SECONDS)
        if any(later.closes_run and later.time > event["time"] for later in recording.events()):
            return
    if sys.platform == "darwin":  # There, a forked interpreter may not look up proxies.
        subprocess.call(locations.own_command("worker", name, *["--turn"] * is_turn))
    elif is_turn:
        take_turn(name)
    else:
        work(name)


def take_turn(name: str) -> None:
    """Capture and deliver one recording's finished turns."""
    from wind.capture import capture, spool
    from wind.capture.delivery import Sender

    recording = recordings.named(name)
    capture.capture(recording, files.LOCK_SECONDS, again=True)
    sender = Sender()
    sender.deliver_running(recording)
    if recordings.requested():  # Its fork or its parent holds a secret that it has just found.
        work()
    for entry in spool.entries(recording.trace_id) if not recording.is_live else ():
        sender.deliver(entry)  # Its ended runs, scrubbed again.


def work(first: str | None = None) -> None:
    """Capture what has ended, beginning with the recording named `first`, and drain the spool."""
    from wind.capture import flush, sweep
    from wind.capture.delivery import Sender

    sender, captures = Sender(), sweep.Sweep()
    if first:
        captures.start([recordings.named(first)])
        sender.start()
    flush.finish_round(captures, sender, begun=first)


def _await_turn(recording: Recording, event: Json, content: Json) -> bool:
    """Wait until the agent has written the turn's end. Return False if a later hook takes over."""
    stop = next(one for one in recording.events() if one.time == event["time"])
    wait = partial(recording.agent.live.await_end, recording.runs(), stop, content)
    waiting = Jobs(0, head_start=TURN_END_SECONDS)
    waiting.start("a turn's end", partial(log.best_effort, "a turn's end", wait))
    return recordings.finished_at(recording.runs()) == stop.time


def _track_keys(recording: Recording) -> None:
    def transcript() -> "Selection | None":
        from wind.capture import selecting

        return selecting.agents_lines(recording)

    agent_keys.track(recording, transcript)


def _save_facts(recording: Recording, kind: str) -> None:
    worktree = recording.worktree()
    scrubber = log.best_effort("the settings", lambda: known_values.scrubber(worktree, recording))
    if not scrubber:  # Billing cannot be learned later, and the capture scrubs it again.
        worktree, scrubber = None, known_values.stopgap_scrubber(recording)
    with recording.locked("facts"):
        known = provenance.with_surroundings(provenance.load(recording), recording)
        if worktree and kind != "end":  # Then the capture that follows reads git itself.
            known = provenance.with_git(known, worktree, recording.runs(), scrubber)
        provenance.save(recording, known, scrubber)


def _report_turns(recording: Recording, event: Json, content: Json) -> None:
    from wind.capture.searches import turn_records

    hook_event = next(one for one in recording.events() if one.time == event["time"])
    for path in turn_records.write_due(recording, hook_event, content):
        subprocess.call(locations.own_command("turn-end", str(path)), timeout=TURN_RECORD_SECONDS)


def _add_to_journal(recording: Recording, event: Json, entry: Json) -> None:
    line = json.dumps({"time": event["time"], "pid": event["pid"], "entry": entry}).encode() + b"\n"
    scrubber = log.best_effort("the settings", lambda: known_values.scrubber(None, recording))
    scrubber = scrubber or known_values.stopgap_scrubber(recording)
    with recording.locked("journal"):
        files.append(recording.journal, b"".join(scrubber.blocks([line])))
    files.sync(recording.journal)
    known_values.remember_removed(recording, scrubber)
