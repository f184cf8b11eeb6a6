"""Captures what a note's ended runs wrote, into the spool."""

import hashlib
import os
import shutil
import time
from contextlib import suppress
from functools import partial
from typing import IO

import msgspec

from wind.agents import totals
from wind.agents.base import Selection
from wind.agents.runs import Run
from wind.capture import exclusions, packing, problems, provenance, recordings, spool
from wind.capture.recordings import Note, Progress
from wind.capture.secrets import agent_keys, known_values, observations
from wind.model.records import Metadata, Trace
from wind.scrub.scrubber import Scrubber
from wind.util import files, locations, log
from wind.util.errors import TooLarge, WindError, explain

OBSERVER_SECONDS = 30


def capture(note: Note, patience: float) -> None:
    """Capture it, unless another process is still at that after `patience` seconds.

    After a failure the note stays, and the cause is recorded.
    """
    try:
        # Whoever holds the lock looks again, so a run that ends meanwhile is not left waiting.
        while note.is_pending():
            with files.locked(note.folder / "capture.lock", patience) as mine:
                if not mine:
                    problems.record_stuck(note.trace_id)
                    return
                if note.is_pending():
                    _capture(note)
        problems.clear(note.trace_id, "capture")
    except Exception as error:
        log.best_effort("keeping a transcript", partial(_keep_transcript, note))
        problems.record(note.trace_id, "capture", _explain(note, error))


def capture_again(note: Note, unfit: spool.Entry) -> None:
    """Capture all of it anew, in place of an entry that cannot be sent."""
    with note.locked("capture"):
        note.wake()
        note.save_progress(msgspec.structs.replace(note.progress(), handled=0, contents=""))
        unfit.path.unlink(missing_ok=True)
    capture(note, files.LOCK_SECONDS)


def waive_missing_values(note: Note) -> None:
    """Let it be captured with the secret values that are known, at the person's word."""
    selection = so_far(note)[1]
    for one in _kin(note, selection):
        known_values.discard_unreadable(one)
        observations.waive(one.folder, time.time())
    agent_keys.waive(note)


def select(note: Note, runs: list[Run]) -> Selection | None:
    return note.agent.select(note.conversation, runs, recordings.SiblingRuns(note))


def so_far(note: Note) -> tuple[list[Run], Selection | None]:
    """The runs, and what they have written, as if they all ended now."""
    runs = [msgspec.structs.replace(run, ended=True) for run in note.runs()]
    return runs, select(note, runs)


def informed_scrubber(note: Note) -> Scrubber:
    """For text taken from a running conversation: it knows every secret that the trace would."""
    selection = so_far(note)[1]
    scrubber = _scrubber(note, selection)
    _require_saved_values(note, selection, time.time())
    for part in selection.parts if selection else ():
        scrubber.learn(files.line_blocks(part.chunks()))
    return scrubber


def write(
    out: IO[bytes], note: Note, runs: list[Run], selection: Selection, revision: int
) -> tuple[Trace, Scrubber]:
    scrubber = _scrubber(note, selection)
    known = provenance.load(note)
    if worktree := note.worktree():
        # A scrubber of its own: what is in a diff was not removed from the trace.
        known = provenance.with_git(known, worktree, runs, _scrubber(note, selection))
    known.repository = known.repository or note.manifest.project
    ended = [run for run in runs if run.ended]

    def describe(counted: totals.Totals | None) -> Metadata:
        harness = note.agent.HARNESS
        metadata = provenance.metadata(harness, counted, ended, known, partial=selection.partial)
        metadata.inherits = selection.inherits or None
        return metadata

    trace = packing.pack(
        out,
        selection,
        scrubber,
        agent=note.agent,
        session=note.manifest.descriptor(),
        conversation=note.conversation,
        revision=revision,
        created=known.work,
        removed_earlier=known_values.removed_earlier(note),
        describe=describe,
    )
    return trace, scrubber


def keys_in(related: list[Note]) -> set[str]:
    """The agent's keys that those conversations' transcripts are known to hold."""
    return {key for one in related for key in agent_keys.recover(one, partial(written, one))}


def written(note: Note) -> Selection | None:
    return so_far(note)[1]


def _kin(note: Note, selection: Selection | None) -> list[Note]:
    """List the note and those whose secrets its conversation may repeat.

    A fork repeats its parents' lines, and a resume in another session remembers them.
    """
    conversations = {note.conversation, *(selection.inherits if selection else ())}
    found = (one for name in sorted(conversations) for one in recordings.find(conversation=name))
    return [note, *(one for one in found if one.folder != note.folder)]


def _scrubber(note: Note, selection: Selection | None) -> Scrubber:
    kin = _kin(note, selection)
    related = [*kin, *known_values.readable(note.siblings())]
    return known_values.scrubber(note.worktree(), note, related=related, keys=keys_in(kin))


def _capture(note: Note) -> None:
    runs = note.runs()
    with files.locked(note.folder / locations.NOTE_OBSERVING_LOCK, OBSERVER_SECONDS) as free:
        if not free:
            raise WindError("its secrets are still being gathered", hint="run: wind flush")
    progress, selection = note.progress(), select(note, runs)
    if selection is None:
        if not note.transcripts() and any(event.size for event in note.events()):
            problems.record_dropped(note.trace_id, "its transcript was gone before the capture")
    elif why := _why_excluded(note, runs, selection):
        problems.record_dropped(note.trace_id, why)
    elif (contents := _digest(selection, runs)) != progress.contents:
        ended_at = max(run.events[-1].time for run in runs if run.ended)
        _require_saved_values(note, selection, ended_at)
        _require_agent_key(note, selection)
        _spool(note, runs, selection, progress)
        progress.contents = contents
    progress.handled = recordings.ended_events(runs)
    note.save_progress(progress)
    shutil.rmtree(note.kept, ignore_errors=True)
    known_values.forget_unheld(note)


def _why_excluded(note: Note, runs: list[Run], selection: Selection) -> str | None:
    if exclusions.has(note.conversation, exclusions.FORGOTTEN):
        return "its conversation was forgotten"
    # Moving a conversation to the background forks it, in a daemon that never saw the switch.
    in_background = all(any(event.background for event in run.events) for run in runs)
    if in_background and any(exclusions.has(one, exclusions.OFF) for one in selection.ancestors):
        exclusions.add(note.conversation, exclusions.OFF)
        return "it continues, in the background, a conversation that had WIND_TRACE=off"
    return None


def _require_saved_values(note: Note, selection: Selection | None, until: float) -> None:
    """Hold the text back if it may have a secret that the scrubber can no longer know."""
    for one in _kin(note, selection):
        if gap := observations.missing(one.folder, one.worktree(), until):
            raise WindError(f"{gap}, so it may hold a secret", hint=_waiver(note))


def _require_agent_key(note: Note, selection: Selection) -> None:
    if name := agent_keys.missing(note, selection):
        raise WindError(
            f"its last turn may show the value of {name}, which is not set here",
            hint=f"run `wind flush` with {name} set as the agent had it; or {_waiver(note)}",
        )


def _waiver(note: Note) -> str:
    look = f"wind preview {note.conversation[:18]}"
    return f"check it with `{look}`, then: wind flush --anyway {note.trace_id[:12]}"


def _spool(note: Note, runs: list[Run], selection: Selection, progress: Progress) -> None:
    # Counted before the work, so that no crash gives two captures the same revision.
    spooled = [entry.revision for entry in spool.entries(note.trace_id)]
    progress.revision = max([progress.revision, *spooled]) + 1
    note.save_progress(progress)
    for draft in note.folder.glob(f".{note.trace_id}.*.draft"):  # A killed worker's.
        draft.unlink()
    with spool.adding(note.trace_id, progress.revision, drafts=note.folder) as out:
        trace, scrubber = write(out, note, runs, selection, progress.revision)
    found = trace.metadata.provenance
    models = [found.models or {}, found.subagents.models if found.subagents else {}]
    progress.tokens = totals.summed([use for group in models for use in group.values()])
    progress.redactions = found.redactions or {}
    known_values.hold(note, scrubber.known_found)
    log.write(f"captured {trace.id} revision {trace.revision}")


def _digest(selection: Selection, runs: list[Run]) -> str:
    ending = [run.end_reason for run in runs if run.ended and not run.idle][-1:]
    listing = repr(
        [(part.name, part.size) for part in selection.parts] + [selection.digest, ending]
    )
    return hashlib.sha256(listing.encode(errors="replace")).hexdigest()


def _keep_transcript(note: Note) -> None:
    """Hard-link a transcript that cannot be captured yet, since the agent deletes old ones."""
    for path in note.transcripts() if note.agent.OWNS_TRANSCRIPT else ():
        with suppress(OSError):
            os.link(path, files.private_dir(note.kept) / path.name)


def _explain(note: Note, error: Exception) -> WindError:
    if isinstance(error, known_values.Unreadable):
        anyway = f"wind flush --anyway {note.trace_id[:12]}"
        return WindError(str(error), hint=f"{error.hint}. To send it without: {anyway}")
    if not isinstance(error, TooLarge):
        return explain(error)
    place = note.kept if any(note.kept.glob("*")) else ", ".join(map(str, note.transcripts()))
    return TooLarge(
        f"{error}, so it stays on this machine, unscrubbed, in {place}",
        hint=f"to stop hearing of it, delete {note.folder}",
    )
