"""Spools a person's note on a session, and the session's outcome."""

import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

from msgspec import structs

from wind.capture import recordings
from wind.capture.secrets import known_values
from wind.model.api import MAX_NOTE_LENGTH, Note, OutcomeReport
from wind.model.manifest import Checkout, Manifest
from wind.model.records import Descriptor, Outcome, OwnCommits, rfc3339
from wind.util import formats, locations, paths
from wind.util.errors import TooLarge


def spool(manifest: Manifest, worktree: Path | None, text: str) -> str:
    """Scrub a note, spool it and return its id. Call it while the worktree's .env exists."""
    related = known_values.readable(recordings.find(session=manifest.id))
    scrubber = known_values.scrubber(worktree, related=related)
    clean = scrubber.text(text.encode(errors="replace").decode())
    if len(clean) > MAX_NOTE_LENGTH:
        raise TooLarge(f"a note holds {MAX_NOTE_LENGTH:,} characters at most", hint="shorten it")
    session = known_values.scrubbed_session(manifest.descriptor(), scrubber)
    note = Note(f"note-{uuid.uuid4().hex}", session, clean, rfc3339(datetime.now(UTC)))
    formats.write_json(paths.notes() / f"{note.id}.json", note)
    return note.id


def stored_sessions(manifest: Manifest, worktree: Path | None, is_stored: bool) -> list[Descriptor]:
    """Describe, scrubbed, the sessions of a manifest that a stream has or will get anything of.

    Those are its own, which the caller may know `is_stored`, and the local one that has its
    background conversations.
    """
    found = {manifest.id: manifest} if is_stored else {}
    for session in (manifest.id, manifest.id + locations.BACKGROUND):
        if captured := next(filter(_is_captured, recordings.find(session=session)), None):
            found[session] = captured.manifest
    if not found:
        return []
    scrubber = known_values.scrubber(worktree)
    scrubbed = (known_values.scrubbed_session(one.descriptor(), scrubber) for one in found.values())
    # With no title, a late report cannot bring back one that was forgotten.
    return [structs.replace(one, title="") for one in scrubbed]


def commits_now(worktree: Path) -> OwnCommits | None:
    """List a connected worktree's own commits, scrubbed, since they can change after a capture."""
    from wind.attribution import own_commits

    manifest = Checkout.require(worktree).manifest()
    if manifest is None or locations.tracing_is_off():
        return None
    related = known_values.readable(recordings.find(session=manifest.id))
    found = own_commits.look(worktree, known_values.scrubber(worktree, related=related).text)
    return found if found != OwnCommits() else None


def spool_outcome(
    sessions: list[Descriptor], outcome: Outcome | None, commits: OwnCommits | None = None
) -> list[str]:
    """Spool a report for each session, and return their ids, which sort as time does."""
    now, ids = rfc3339(datetime.now(UTC)), []
    for session in sessions:
        ids.append(f"outcome-{time.time_ns():x}{uuid.uuid4().hex[:8]}")
        report = OutcomeReport(ids[-1], session, outcome, now, commits=commits)
        formats.write_json(paths.outcomes() / f"{report.id}.json", report)
    return ids


def _is_captured(recording: recordings.Recording) -> bool:
    is_captured = recording.progress().revision or not recording.is_at_rest()
    return bool(is_captured) and not recording.disconnected
