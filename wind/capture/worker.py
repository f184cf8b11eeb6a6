"""The detached process that a hook leaves behind."""

import os
from pathlib import Path

from wind import log, lookup
from wind.capture import facts, secrets
from wind.capture.notes import Note


def take_over(folder: str, kind: str, env_files: list[bytes], observing: int) -> None:
    """Runs in the hook's child: saves what only this moment and this environment can tell."""
    note = Note(Path(folder))
    log.best_effort("syncing a note", note.sync)
    log.best_effort("gathering secrets", lambda: secrets.gather(note, note.worktree(), env_files))
    log.best_effort("saving facts", lambda: _save_facts(note, with_git=kind != "end"))
    os.close(observing)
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
