"""Decides what of a recording is due: what its ended runs wrote, and its finished turns."""

import hashlib
import os
import shutil
import time
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from msgspec.structs import replace

from wind.agents.runs import Run
from wind.agents.transcripts import Selection
from wind.capture import bookmarks, exclusions, problems, recordings, spooling
from wind.capture.recordings import Progress, Recording
from wind.capture.running_spool import Chain
from wind.capture.secrets import agent_keys, known_values, missed_values, observations
from wind.capture.selecting import (
    agents_lines,
    related_recordings,
    scrubber_for,
    select,
    sharing_lines,
    so_far,
    subagent_recordings,
    written,
)
from wind.model import bundle
from wind.scrub.scrubber import Scrubber
from wind.util import files, log
from wind.util.errors import TooLarge, WindError, explain

OBSERVER_SECONDS = 30
SENDER_SECONDS = 120


def capture(recording: Recording, timeout: float, *, again: bool = False) -> None:
    """Capture a recording, unless another process is still doing so after `timeout` seconds.

    `again` looks for new lines even if no hook has come since the last capture. After a failure
    the recording stays, and the cause is recorded.
    """
    try:
        # Whoever holds the lock looks again, so a run that ends meanwhile is not left waiting.
        while again or recording.is_pending():
            with files.locked(recording.folder / "capture.lock", timeout) as mine:
                if not mine:
                    problems.record_stuck(recording.trace_id)
                    return
                if again or recording.is_pending():
                    _capture(recording, again=again)
            again = False
        problems.clear(recording.trace_id, "capture")
    except Exception as error:
        log.best_effort("keeping a transcript", partial(_keep_transcript, recording))
        problems.record(recording.trace_id, "capture", _explain(recording, error))


def capture_again(recording: Recording, unfit: list[Path], *, is_running: bool) -> None:
    """Capture the recording whole, in place of what the stream cannot take."""
    with recording.locked("capture"):
        if is_running:
            bookmarks.refuse(recording)
        else:
            recording.request_capture()
        for path in unfit:
            path.unlink(missing_ok=True)
    capture(recording, files.LOCK_SECONDS, again=is_running)


def waive_missing_values(recording: Recording) -> None:
    """Allow a capture with only the secret values that are known, when the person asks for it."""
    selection = so_far(recording)[1]
    for one in related_recordings(recording, selection):
        known_values.discard_unreadable(one)
        observations.waive(one.folder, time.time())
        agent_keys.waive(one)


def informed_scrubber(recording: Recording, *, recalls: bool = True) -> Scrubber:
    """Build a scrubber for text from a running conversation, with all its trace's secrets.

    One that `recalls` reads only the new lines, and counts the earlier secrets as removed.
    """
    selection, bookmark = agents_lines(recording), bookmarks.load(recording) if recalls else None
    scrubber = scrubber_for(recording, selection)
    parts = selection.parts if selection else []
    if (
        selection
        and bookmark
        and selection.unchanged == bookmark.sizes
        and bookmark.teach(scrubber, parts, [])
    ):
        parts = bookmark.rest_of(parts)
    for part in parts:
        scrubber.learn(files.line_blocks(part.chunks()))
    return scrubber


def knows_every_value(recording: Recording) -> bool:
    """Tell whether the secret values at all its hooks so far are saved, or can be gathered."""
    try:
        _require_saved_values(recording, None, time.time())
    except WindError:
        return False
    return True


def _require_observers_done(recording: Recording) -> None:
    if not recording.await_observers(OBSERVER_SECONDS):
        raise WindError("its secrets are still being gathered", hint="run: wind flush")


def _capture(recording: Recording, *, again: bool) -> None:
    runs, progress = recording.runs(), recording.progress()
    if not progress.revision:  # It may have been lost.
        progress.chain = next(iter(Chain(recording).sent()), "")
    if (dropped_at := recording.dropped_at(runs)) != progress.dropped_at:
        _withdraw(recording, progress, dropped_at)
    if recording.take_request():
        bookmarks.refuse(recording)
        progress.handled, progress.contents, progress.finished_at = 0, "", 0
        recording.save_progress(progress)
    _require_observers_done(recording)
    finished_at = recordings.finished_at(runs)
    # Ended runs go first and alone, so that a disconnect can withdraw the others and keep these.
    if recordings.ended_events(runs) != progress.handled or (progress.chain and not finished_at):
        if not _take(recording, runs, progress):
            return
        progress.handled = recordings.ended_events(runs)
        recording.save_progress(progress)
    if finished_at and (again or finished_at != progress.finished_at):
        going = [replace(run, turn_by_turn=not run.ended and bool(run.finished_at)) for run in runs]
        if not _take(recording, going, progress):
            return
    progress.finished_at = finished_at
    recording.save_progress(progress)
    shutil.rmtree(recording.kept, ignore_errors=True)
    known_values.forget_unheld(recording)


def _withdraw(recording: Recording, progress: Progress, dropped_at: float) -> None:
    """Take back what was captured of runs that a disconnect has dropped."""
    chain = Chain(recording)
    with files.holding(recording.folder / "send.lock", SENDER_SECONDS):
        chain.discard()
        for sent in chain.sent():
            chain.request_withdrawal(sent)
    bookmarks.save(recording, None)
    progress.chain, progress.finished_at, progress.tokens = "", 0, None
    progress.dropped_at = dropped_at
    recording.save_progress(progress)


def _take(recording: Recording, runs: list[Run], progress: Progress) -> bool:
    """Spool what the runs have finished. Return False if the caller must try again."""
    is_linked = any(run.turn_by_turn for run in runs) or not recordings.finished_at(runs)
    bookmark = bookmarks.load(recording) if is_linked else None
    job = spooling.Job(recording, runs, progress, bookmark, is_linked=is_linked)
    may_append = bookmark is not None and not bookmarks.take_refusal(recording)
    quick = bookmark.select(recording, runs) if bookmark and may_append else None
    if quick and _try_segment(job, quick):
        return True
    selection = select(recording, runs)
    if selection and (subagents := subagent_recordings(recording, selection)):
        for subagent in subagents:  # Their workers may still be writing their journals.
            _require_observers_done(subagent)
        selection = select(recording, runs)
    if selection and selection.partial and _turns(recording.runs()) != _turns(runs):
        return False  # A turn began meanwhile, and passed for another process's.
    due = _due(job, selection)
    if due and not (may_append and not quick and _try_segment(job, due)):
        _take_whole(job, _finished(due, job.running))
    return True


def _due(job: spooling.Job, selection: Selection | None) -> Selection | None:
    """Return what is to be spooled, or None if it is gone, excluded or nothing new."""
    recording, progress = job.recording, job.progress
    ends_chain = bool(progress.chain) and job.is_linked and not job.running
    if selection is None and ends_chain:  # What was captured must still come to an end.
        selection = Selection([], partial=False)
    if selection is None:
        if not recording.transcripts() and any(event.size for event in recording.events()):
            gone = "its transcript was gone before the capture"
            problems.record_dropped(recording.trace_id, gone)
        return None
    if why := _why_excluded(recording, job.runs, selection):
        problems.record_dropped(recording.trace_id, why)
        Chain(recording).discard()
        progress.chain = ""
        return None
    is_new = job.running or ends_chain or _digest(selection, job.runs) != progress.contents
    return selection if is_new else None


def _try_segment(job: spooling.Job, selection: Selection) -> bool:
    recording, bookmark = job.recording, job.bookmark
    selection = _finished(selection, job.running)
    if not (bookmark and job.suits_segment(selection)):
        return False
    if _why_excluded(recording, job.runs, selection):
        return False
    rest = cache(partial(job.readable_rest, selection))
    _require_values_of(recording, recording, rest, job.until, since=bookmark.time)
    if not job.add_segment(selection):
        return False
    _record_end(job, selection)
    return True


def _take_whole(job: spooling.Job, selection: Selection) -> None:
    recording = job.recording
    _require_saved_values(recording, selection, job.until)
    agent_keys.track(recording, partial(written, recording))
    job.add_whole(selection)
    _record_end(job, selection)
    if job.new_values:
        for other in sharing_lines(recording, selection):
            if log.best_effort("saved values", partial(_lacks_any, other, job.new_values)):
                other.request_capture()
        if job.running and job.progress.contents:  # A stream holds its ended runs apart.
            job.progress.handled, job.progress.contents = 0, ""


def _lacks_any(recording: Recording, values: set[str]) -> bool:
    return bool(recording.progress().revision and values - set(known_values.held(recording)))


def _record_end(job: spooling.Job, selection: Selection) -> None:
    if not job.running:
        agent_keys.release(job.recording, job.until)
        job.progress.contents = _digest(selection, job.runs)


def _finished(selection: Selection, running: bool) -> Selection:
    """Leave out the lines that a running agent is still writing."""
    if not running:
        return selection
    parts = [
        part.without_torn_line()
        if bundle.is_json_lines(part.name) and part.size != selection.unchanged.get(part.name)
        else part
        for part in selection.parts
    ]
    return replace(selection, parts=parts)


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
    for one in related_recordings(recording, selection):
        _require_values_of(recording, one, cache(partial(written, one)), until)


def _require_values_of(
    recording: Recording,
    kin: Recording,
    text: agent_keys.Transcript,
    until: float,
    since: float = 0,
) -> None:
    if gap := missed_values.describe(kin, text, until, since):
        raise WindError(f"{gap}, so it may hold a secret", hint=_waiver(recording))
    if name := agent_keys.missing(kin, cache(partial(written, kin))):
        raise WindError(
            f"it may show the value that {name} had for the agent, which is not known here",
            hint=f"run `wind flush` with {name} set as it was; or {_waiver(recording)}",
        )


def _waiver(recording: Recording) -> str:
    look = f"wind preview {recording.conversation[:18]}"
    return f"check it with `{look}`, then: wind flush --anyway {recording.trace_id[:12]}"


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
