"""The detached process that a hook leaves behind."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

from wind.capture import exclusions, provenance, recordings
from wind.capture.recordings import Note
from wind.capture.searches import searched_turns
from wind.capture.secrets import agent_keys, known_values
from wind.model.records import Json
from wind.util import files, locations, log

if TYPE_CHECKING:
    from wind.agents.base import Selection

TURN_RECORD_SECONDS = 60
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
    """Runs in the hook's child: saves what only this moment and this environment can tell."""
    note, kind = Note(Path(folder)), event["kind"]
    log.best_effort("syncing a note", note.sync)
    if observe:
        log.best_effort("gathering secrets", lambda: known_values.gather(note, event, env_files))
    if journal and not exclusions.has(note.conversation, exclusions.FORGOTTEN):
        log.best_effort("the journal", lambda: _add_to_journal(note, event, journal))
    if is_first or kind in ("start", "stop", "end"):
        log.best_effort("the agent's key", lambda: _track_keys(note))
        log.best_effort("saving facts", lambda: _save_facts(note, with_git=kind != "end"))
    os.close(observing)
    if kind in ("prompt", "stop", "end") and searched_turns.waiting(note):
        log.best_effort("turn records", lambda: _report_turns(note, event, content))
    if event.get("ends"):
        time.sleep(COALESCE_SECONDS)
        if any(later.closes_run and later.time > event["time"] for later in note.events()):
            return
    if kind in ("start", "end") or event.get("ends"):
        if sys.platform == "darwin":  # There, a forked interpreter may not look up proxies.
            command = locations.own_command("worker", note.folder.name)
            os.execv(command[0], command)
        log.best_effort("a worker's round", lambda: work(note.folder.name))


def work(first: str | None = None) -> None:
    """Capture what has ended, the note named `first` ahead of the rest, and drain the spool."""
    from wind.capture import resting, sweep
    from wind.capture.delivery import Courier

    courier, captures = Courier(), sweep.Sweep()
    if first:
        captures.start([recordings.named(first)])
        courier.start()
    catalog = resting.Catalog()
    captures.start(note for note in catalog.awake if note.folder.name != first)
    courier.start()
    captures.finish()
    courier.drain()
    sweep.tidy(catalog)


def _track_keys(note: Note) -> None:
    def transcript() -> "Selection | None":
        from wind.capture import capture

        return capture.written(note)

    agent_keys.track(note, transcript)


def _save_facts(note: Note, *, with_git: bool) -> None:
    worktree = note.worktree()
    scrubber = known_values.scrubber(worktree, note)
    with note.locked("facts"):
        known = provenance.with_surroundings(provenance.load(note), note)
        if worktree and with_git:  # At the end, the capture that follows reads git itself.
            known = provenance.with_git(known, worktree, note.runs(), scrubber)
        provenance.save(note, known, scrubber)


def _report_turns(note: Note, event: Json, content: Json) -> None:
    from wind.capture.searches import turn_records

    noted = next(one for one in note.events() if one.time == event["time"])
    for path in turn_records.write_due(note, noted, content):
        subprocess.call(locations.own_command("turn-end", str(path)), timeout=TURN_RECORD_SECONDS)


def _add_to_journal(note: Note, event: Json, entry: Json) -> None:
    line = json.dumps({"time": event["time"], "pid": event["pid"], "entry": entry}).encode() + b"\n"
    scrubber = log.best_effort("the settings", lambda: known_values.scrubber(None, note))
    scrubber = scrubber or known_values.stopgap_scrubber(note)
    with note.locked("journal"):
        files.append(note.journal, b"".join(scrubber.blocks([line])))
    files.sync(note.journal)
    known_values.remember_removed(note, scrubber)
