"""The note that a person leaves on a session when they close its worktree."""

import uuid
from datetime import UTC, datetime
from pathlib import Path

from wind.capture.secrets import known_values
from wind.model.manifest import Manifest
from wind.model.records import MAX_NOTE_LENGTH, Note, rfc3339
from wind.util import formats, paths
from wind.util.errors import TooLarge


def spool(manifest: Manifest, worktree: Path | None, text: str) -> Path:
    """Scrub a note and save it durably in the spool. Call it while the worktree's .env exists."""
    scrubber = known_values.scrubber(worktree)
    clean = scrubber.text(text.encode(errors="replace").decode())
    if len(clean) > MAX_NOTE_LENGTH:
        raise TooLarge(f"a note holds {MAX_NOTE_LENGTH:,} characters at most", hint="shorten it")
    session = known_values.scrubbed_session(manifest.descriptor(), scrubber)
    note = Note(f"note-{uuid.uuid4().hex}", session, clean, rfc3339(datetime.now(UTC)))
    path = paths.notes() / f"{note.id}.json"
    formats.write_json(path, note)
    return path
