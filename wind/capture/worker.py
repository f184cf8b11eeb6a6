"""The detached process that a hook leaves behind."""

import os
import subprocess
from pathlib import Path

from wind import log, lookup
from wind.capture import facts, marks, secrets
from wind.capture.notes import Note
from wind.records import Json


def take_over(
    folder: str, event: Json, content: Json, env_files: list[bytes], observing: int
) -> None:
    """Runs in the hook's child: saves what only this moment and this environment can tell."""
    note, kind = Note(Path(folder)), event["kind"]
    log.best_effort("syncing a note", note.sync)
    log.best_effort("gathering secrets", lambda: secrets.gather(note, note.worktree(), env_files))
    log.best_effort("saving facts", lambda: _save_facts(note, with_git=kind != "end"))
    os.close(observing)
    if kind in ("prompt", "stop", "end") and marks.waiting(note):
        log.best_effort("turn records", lambda: _report_turns(note, event, content))
    if kind in ("start", "end"):
        # A fresh interpreter: on macOS, a forked one may not look up proxies.
        command = lookup.own_command("worker", note.folder.name)
        os.execv(command[0], command)


def work(first: str | None = None) -> None:
    """Capture what has ended, the note named `first` ahead of the rest, and drain the spool."""
    from wind.capture import notes, sweep
    from wind.capture.delivery import Courier

    sweep.capture_ended(note for note in notes.find() if note.folder.name == first)
    sweep.capture_everything()
    Courier().drain()


def _save_facts(note: Note, *, with_git: bool) -> None:
    worktree = note.worktree()
    with note.locked("facts"):
        known = facts.with_surroundings(facts.load(note), note)
        if worktree and with_git:  # At the end, the capture that follows reads git itself.
            known = facts.with_git(known, worktree)
        facts.save(note, known, secrets.scrubber(worktree, note))


def _report_turns(note: Note, event: Json, content: Json) -> None:
    from wind.capture import turn_records

    noted = next(one for one in note.events() if one.time == event["time"])
    for path in turn_records.write_due(note, noted, content):
        subprocess.run(lookup.own_command("turn-end", str(path)), check=False)
