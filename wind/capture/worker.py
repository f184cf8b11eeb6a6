"""The detached process that a hook leaves behind."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

from wind import files, log, lookup
from wind.capture import agent_keys, exclusions, facts, marks, notes, secrets
from wind.capture.notes import Note
from wind.records import Json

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
        log.best_effort("gathering secrets", lambda: secrets.gather(note, event, env_files))
    if journal and not exclusions.has(note.conversation, exclusions.FORGOTTEN):
        log.best_effort("the journal", lambda: _add_to_journal(note, event, journal))
    if is_first or kind in ("start", "stop", "end"):
        log.best_effort("the agent's key", lambda: _track_keys(note))
        log.best_effort("saving facts", lambda: _save_facts(note, with_git=kind != "end"))
    os.close(observing)
    if kind in ("prompt", "stop", "end") and marks.waiting(note):
        log.best_effort("turn records", lambda: _report_turns(note, event, content))
    if event.get("ends"):
        time.sleep(COALESCE_SECONDS)
        if any(later.closes_run and later.time > event["time"] for later in note.events()):
            return
    if kind in ("start", "end") or event.get("ends"):
        if sys.platform == "darwin":  # There, a forked interpreter may not look up proxies.
            command = lookup.own_command("worker", note.folder.name)
            os.execv(command[0], command)
        log.best_effort("a worker's round", lambda: work(note.folder.name))


def work(first: str | None = None) -> None:
    """Capture what has ended, the note named `first` ahead of the rest, and drain the spool."""
    from wind.capture import resting, sweep
    from wind.capture.delivery import Courier

    courier, captures = Courier(), sweep.Sweep()
    if first:
        captures.start([notes.named(first)])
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
    scrubber = secrets.scrubber(worktree, note)
    with note.locked("facts"):
        known = facts.with_surroundings(facts.load(note), note)
        if worktree and with_git:  # At the end, the capture that follows reads git itself.
            known = facts.with_git(known, worktree, note.runs(), scrubber)
        facts.save(note, known, scrubber)


def _report_turns(note: Note, event: Json, content: Json) -> None:
    from wind.capture import turn_records

    noted = next(one for one in note.events() if one.time == event["time"])
    for path in turn_records.write_due(note, noted, content):
        subprocess.call(lookup.own_command("turn-end", str(path)), timeout=TURN_RECORD_SECONDS)


def _add_to_journal(note: Note, event: Json, entry: Json) -> None:
    line = json.dumps({"time": event["time"], "pid": event["pid"], "entry": entry}).encode() + b"\n"
    scrubber = log.best_effort("the settings", lambda: secrets.scrubber(None, note))
    scrubber = scrubber or secrets.stopgap_scrubber(note)
    with note.locked("journal"):
        files.append(note.journal, b"".join(scrubber.blocks([line])))
    files.sync(note.journal)
    secrets.remember_removed(note, scrubber)
