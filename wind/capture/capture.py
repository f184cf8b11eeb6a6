"""Captures what a note's ended runs wrote, into the spool."""

import hashlib
import os
import shutil
import time
from contextlib import suppress
from typing import IO

import msgspec

from wind import files, log, lookup
from wind.agents.base import Selection
from wind.agents.runs import Run
from wind.capture import facts, notes, packing, problems, provenance, secrets, spool
from wind.capture.notes import Note
from wind.errors import TooLarge, WindError, explain
from wind.records import Trace
from wind.scrub.scrubber import Scrubber

JOURNAL_SECONDS = 90 * 24 * 3600  # For a conversation that has no transcript but its journal.
_KEPT = "kept"
OBSERVER_PATIENCE_SECONDS = 60
SPENT_AFTER_SECONDS = 24 * 3600  # Long after any worker that could still be using the note.


def capture(note: Note) -> Trace | None:
    """The new trace, if there is one. After a failure the note stays, and the cause is recorded."""
    try:
        with note.locked("capture"):
            trace = _capture(note) if note.is_pending() else None
            problems.clear(note.trace_id, "capture")
            return trace
    except Exception as error:
        if isinstance(error, TooLarge):
            error = _keep_locally(note, error)
        problems.record(note.trace_id, "capture", explain(error))
        return None


def select(note: Note, runs: list[Run]) -> Selection | None:
    others = [log.best_effort("a sibling's note", other.runs) or [] for other in note.siblings()]
    return note.agent.select(note.conversation, runs, others)


def so_far(note: Note) -> tuple[list[Run], Selection | None]:
    """The runs, and what they have written, as if they all ended now."""
    runs = [msgspec.structs.replace(run, ended=True) for run in note.runs()]
    return runs, select(note, runs)


def informed_scrubber(note: Note) -> Scrubber:
    """For text taken from a running conversation: it knows every secret that the trace would."""
    scrubber = secrets.scrubber(note.worktree(), note)
    selection = so_far(note)[1]
    for part in selection.parts if selection else ():
        scrubber.learn(files.line_blocks(part.chunks()))
    return scrubber


def write(
    out: IO[bytes], note: Note, runs: list[Run], selection: Selection, revision: int
) -> tuple[Trace, Scrubber]:
    worktree = note.worktree()
    scrubber = secrets.scrubber(worktree, note)
    known = facts.load(note)
    if worktree:  # A scrubber of its own: what is in a diff was not removed from the trace.
        known = facts.with_git(known, worktree, runs, secrets.scrubber(worktree, note))
    known.repository = known.repository or note.manifest.project
    ended = [run for run in runs if run.ended]
    trace = packing.pack(
        out,
        selection,
        scrubber,
        agent=note.agent,
        session=note.manifest.descriptor(),
        conversation=note.conversation,
        revision=revision,
        created=known.work,
        removed_earlier=secrets.removed_earlier(note),
        describe=lambda totals: provenance.metadata(
            note.agent.HARNESS, totals, ended, known, partial=selection.partial
        ),
    )
    return trace, scrubber


def _capture(note: Note) -> Trace | None:
    runs = note.runs()
    with files.locked(note.folder / lookup.NOTE_OBSERVING_LOCK, OBSERVER_PATIENCE_SECONDS) as free:
        if not free:
            raise WindError("its secrets are still being gathered", hint="run: wind flush")
    progress = note.progress()
    selection = select(note, runs)
    kept = note.folder / _KEPT
    if selection is None and kept.exists():  # The agent has since deleted its own copy.
        raise TooLarge(f"it is past a limit ({files.LIMITS})", hint="")
    if not note.transcripts() and problems.is_recorded(note.trace_id, "capture"):
        problems.record_dropped(
            note.trace_id, "the agent deleted its transcript before the capture"
        )
    trace = None
    if selection and (contents := _digest(selection, runs)) != progress.contents:
        # Counted before the work, so that no crash gives two captures the same revision.
        progress.revision += 1
        note.save_progress(progress)
        for draft in note.folder.glob(f".{note.trace_id}.*.draft"):  # A killed worker's.
            draft.unlink()
        with spool.adding(note.trace_id, progress.revision, drafts=note.folder) as out:
            trace, scrubber = write(out, note, runs, selection, progress.revision)
        progress.contents, progress.redactions = (
            contents,
            trace.metadata.provenance.redactions or {},
        )
        secrets.hold(note, scrubber.known_found)
        shutil.rmtree(kept, ignore_errors=True)
        log.write(f"captured {trace.id} revision {trace.revision}")
    progress.handled = notes.ended_events(runs)
    note.save_progress(progress)
    secrets.forget_unheld(note)
    return trace


def _digest(selection: Selection, runs: list[Run]) -> str:
    ending = [run.end_reason for run in runs if run.ended and not run.idle][-1:]
    listing = repr(
        [(part.name, part.size) for part in selection.parts] + [selection.digest, ending]
    )
    return hashlib.sha256(listing.encode(errors="replace")).hexdigest()


def _keep_locally(note: Note, error: TooLarge) -> TooLarge:
    """A second name for the agent's own file, so that its clean-up cannot take the only copy."""
    kept = files.private_dir(note.folder / _KEPT)
    for path in note.transcripts() if note.agent.OWNS_TRANSCRIPT else ():
        with suppress(OSError):
            os.link(path, kept / path.name)
    place = kept if any(kept.iterdir()) else ", ".join(map(str, note.transcripts()))
    return TooLarge(
        f"{error}, so it stays on this machine, unscrubbed, in {place}",
        hint=f"to stop hearing of it, delete {note.folder}",
    )


def discard_if_spent(note: Note) -> None:
    """A note lasts as long as its transcript, which a resume could still add to."""
    with note.locked("capture", 0) as free:
        events = note.events()
        if not (free and events) or spool.entries(note.trace_id):
            return
        if note.transcripts() not in ([], [note.journal]):
            return
        if note.journal.exists() and time.time() - events[-1].time < JOURNAL_SECONDS:
            return
        # An agent may have archived or compressed it, and only its adapter can tell.
        if note.is_at_rest() and (note.journal.exists() or not select(note, note.runs())):
            (note.folder / secrets.SAVED).unlink(missing_ok=True)
            if time.time() - events[-1].time > SPENT_AFTER_SECONDS:
                shutil.rmtree(note.folder)
