"""Captures what a recording's ended runs wrote, into the spool."""

import hashlib
import os
import shutil
import time
from contextlib import suppress
from functools import cache, partial
from typing import IO

import msgspec

from wind.agents import totals
from wind.agents.runs import Run
from wind.agents.transcripts import Selection
from wind.capture import exclusions, packing, problems, provenance, recordings, spool
from wind.capture.recordings import Progress, Recording
from wind.capture.secrets import agent_keys, known_values, missed_values, observations
from wind.model.records import Metadata, Trace
from wind.scrub.scrubber import Scrubber
from wind.util import files, locations, log
from wind.util.errors import TooLarge, WindError, explain

OBSERVER_SECONDS = 30


def capture(recording: Recording, timeout: float) -> None:
    """Capture a recording, unless another process is still doing so after `timeout` seconds.

    After a failure the recording stays, and the cause is recorded.
    """
    try:
        # Whoever holds the lock looks again, so a run that ends meanwhile is not left waiting.
        while recording.is_pending():
            with files.locked(recording.folder / "capture.lock", timeout) as mine:
                if not mine:
                    problems.record_stuck(recording.trace_id)
                    return
                if recording.is_pending():
                    _capture(recording)
        problems.clear(recording.trace_id, "capture")
    except Exception as error:
        log.best_effort("keeping a transcript", partial(_keep_transcript, recording))
        problems.record(recording.trace_id, "capture", _explain(recording, error))


def capture_again(recording: Recording, unfit: spool.Entry) -> None:
    """Capture the whole recording again, to replace a spool entry that cannot be sent."""
    with recording.locked("capture"):
        recording.wake()
        recording.save_progress(
            msgspec.structs.replace(recording.progress(), handled=0, contents="")
        )
        unfit.path.unlink(missing_ok=True)
    capture(recording, files.LOCK_SECONDS)


def waive_missing_values(recording: Recording) -> None:
    """Allow a capture with only the secret values that are known, when the person asks for it."""
    selection = so_far(recording)[1]
    for one in _related_recordings(recording, selection):
        known_values.discard_unreadable(one)
        observations.waive(one.folder, time.time())
        agent_keys.waive(one)


def select(recording: Recording, runs: list[Run]) -> Selection | None:
    return recording.agent.select(recording.conversation, runs, recordings.SiblingRuns(recording))


def so_far(recording: Recording) -> tuple[list[Run], Selection | None]:
    """Return the runs and what they have written, as if they all ended now."""
    runs = [msgspec.structs.replace(run, ended=True) for run in recording.runs()]
    return runs, select(recording, runs)


def informed_scrubber(recording: Recording) -> Scrubber:
    """Build a scrubber for text from a running conversation, with all its trace's secrets."""
    selection = so_far(recording)[1]
    scrubber = _scrubber(recording, selection)
    for part in selection.parts if selection else ():
        scrubber.learn(files.line_blocks(part.chunks()))
    return scrubber


def knows_every_value(recording: Recording) -> bool:
    """Tell whether the secret values at all its hooks so far are saved, or can be gathered."""
    try:
        _require_saved_values(recording, None, time.time())
    except WindError:
        return False
    return True


def write(
    out: IO[bytes], recording: Recording, runs: list[Run], selection: Selection, revision: int
) -> tuple[Trace, Scrubber]:
    scrubber = _scrubber(recording, selection)
    known = provenance.load(recording)
    if worktree := recording.worktree():
        # Use a separate scrubber, so that secrets in a diff do not count as the trace's redactions.
        known = provenance.with_git(known, worktree, runs, _scrubber(recording, selection))
    known.repository = known.repository or recording.manifest.project
    ended = [run for run in runs if run.ended]

    def describe(counted: totals.Totals | None) -> Metadata:
        harness = recording.agent.harness
        metadata = provenance.metadata(harness, counted, ended, known, partial=selection.partial)
        metadata.inherits = selection.inherits or None
        return metadata

    trace = packing.pack(
        out,
        selection,
        scrubber,
        agent=recording.agent,
        session=recording.manifest.descriptor(),
        conversation=recording.conversation,
        revision=revision,
        created=known.work,
        removed_earlier=known_values.removed_earlier(recording),
        describe=describe,
    )
    return trace, scrubber


def keys_in(related: list[Recording]) -> set[str]:
    """Recover the agent's keys that those recordings' transcripts are known to hold."""
    return {key for one in related for key in agent_keys.recover(one, partial(written, one))}


def written(recording: Recording) -> Selection | None:
    return so_far(recording)[1]


def _related_recordings(recording: Recording, selection: Selection | None) -> list[Recording]:
    """List the recording and those whose secrets its conversation may repeat.

    A fork repeats its parents' lines, and a resume in another session remembers them.
    """
    conversations = {recording.conversation, *(selection.inherits if selection else ())}
    found = (one for name in sorted(conversations) for one in recordings.find(conversation=name))
    return [recording, *(one for one in found if one.folder != recording.folder)]


def _scrubber(recording: Recording, selection: Selection | None) -> Scrubber:
    kin = _related_recordings(recording, selection)
    related = [*kin, *known_values.readable(recording.siblings())]
    return known_values.scrubber(
        recording.worktree(), recording, related=related, keys=keys_in(kin)
    )


def _capture(recording: Recording) -> None:
    runs = recording.runs()
    with files.locked(
        recording.folder / locations.RECORDING_OBSERVING_LOCK, OBSERVER_SECONDS
    ) as free:
        if not free:
            raise WindError("its secrets are still being gathered", hint="run: wind flush")
    progress, selection = recording.progress(), select(recording, runs)
    if selection and selection.partial and _turns(recording.runs()) != _turns(runs):
        return  # A turn began meanwhile, and passed for another process's. The caller tries again.
    if selection is None:
        if not recording.transcripts() and any(event.size for event in recording.events()):
            problems.record_dropped(
                recording.trace_id, "its transcript was gone before the capture"
            )
    elif why := _why_excluded(recording, runs, selection):
        problems.record_dropped(recording.trace_id, why)
    elif (contents := _digest(selection, runs)) != progress.contents:
        ended_at = max(run.events[-1].time for run in runs if run.ended)
        _require_saved_values(recording, selection, ended_at)
        agent_keys.track(recording, partial(written, recording))
        _spool(recording, runs, selection, progress)
        agent_keys.release(recording, ended_at)
        progress.contents = contents
    progress.handled = recordings.ended_events(runs)
    recording.save_progress(progress)
    shutil.rmtree(recording.kept, ignore_errors=True)
    known_values.forget_unheld(recording)


def _turns(runs: list[Run]) -> set[str]:
    return {turn for run in runs for turn in run.turns}


def _why_excluded(recording: Recording, runs: list[Run], selection: Selection) -> str | None:
    if exclusions.has(recording.conversation, exclusions.FORGOTTEN):
        return "its conversation was forgotten"
    # Backgrounding a conversation forks it, in a daemon that never saw WIND_TRACE=off.
    in_background = all(any(event.background for event in run.events) for run in runs)
    if in_background and any(exclusions.has(one, exclusions.OFF) for one in selection.ancestors):
        exclusions.add(recording.conversation, exclusions.OFF)
        return "it continues, in the background, a conversation that had WIND_TRACE=off"
    return None


def _require_saved_values(recording: Recording, selection: Selection | None, until: float) -> None:
    """Hold the text back if it may have a secret that the scrubber can no longer know."""
    for one in _related_recordings(recording, selection):
        transcript = cache(partial(written, one))
        if gap := missed_values.describe(one, transcript, until):
            raise WindError(f"{gap}, so it may hold a secret", hint=_waiver(recording))
        if name := agent_keys.missing(one, transcript):
            raise WindError(
                f"it may show the value that {name} had for the agent, which is not known here",
                hint=f"run `wind flush` with {name} set as it was; or {_waiver(recording)}",
            )


def _waiver(recording: Recording) -> str:
    look = f"wind preview {recording.conversation[:18]}"
    return f"check it with `{look}`, then: wind flush --anyway {recording.trace_id[:12]}"


def _spool(recording: Recording, runs: list[Run], selection: Selection, progress: Progress) -> None:
    # Counted before the work, so that no crash gives two captures the same revision.
    spooled = [entry.revision for entry in spool.entries(recording.trace_id)]
    progress.revision = max([progress.revision, *spooled]) + 1
    recording.save_progress(progress)
    for draft in recording.folder.glob(f".{recording.trace_id}.*.draft"):  # Left by a kill.
        draft.unlink()
    with spool.adding(recording.trace_id, progress.revision, drafts=recording.folder) as out:
        trace, scrubber = write(out, recording, runs, selection, progress.revision)
    found = trace.metadata.provenance
    models = [found.models or {}, found.subagents.models if found.subagents else {}]
    progress.tokens = totals.summed([use for group in models for use in group.values()])
    progress.redactions = found.redactions or {}
    known_values.hold(recording, scrubber.known_found)
    log.write(f"captured {trace.id} revision {trace.revision}")


def _digest(selection: Selection, runs: list[Run]) -> str:
    ending = [run.end_reason for run in runs if run.ended and not run.only_started][-1:]
    listing = repr(
        [(part.name, part.size) for part in selection.parts] + [selection.digest, ending]
    )
    return hashlib.sha256(listing.encode(errors="replace")).hexdigest()


def _keep_transcript(recording: Recording) -> None:
    """Hard-link a transcript that cannot be captured yet, since the agent deletes old ones."""
    for path in () if recording.agent.shares_transcript else recording.transcripts():
        with suppress(OSError):
            os.link(path, files.private_dir(recording.kept) / path.name)


def _explain(recording: Recording, error: Exception) -> WindError:
    if isinstance(error, known_values.Unreadable):
        anyway = f"wind flush --anyway {recording.trace_id[:12]}"
        return WindError(str(error), hint=f"{error.hint}. To send it without: {anyway}")
    if not isinstance(error, TooLarge):
        return explain(error)
    place = (
        recording.kept
        if any(recording.kept.glob("*"))
        else ", ".join(map(str, recording.transcripts()))
    )
    return TooLarge(
        f"{error}, so it stays on this machine, unscrubbed, in {place}",
        hint=f"to stop hearing of it, delete {recording.folder}",
    )
