"""A cache of the recordings that are at rest, so that sweeps and `wind ls` need not open them.

An entry counts only while its recording's events have the size that it names, so a lost or stale
cache costs time and nothing else.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from wind.capture import recordings
from wind.capture.recordings import Recording
from wind.model.records import Tokens
from wind.util import files, locations, paths

RECHECK_SECONDS = 3600


class Summary(Struct, array_like=True, gc=False):
    size: int
    trace_id: str
    root: bytes | None  # Paths are bytes, since they need not be UTF-8.
    transcript: bytes | None  # None once the agent has deleted it.
    checked_at: float
    last_event_at: float  # 0 if it has no run.
    tokens: Tokens | None  # None until they are counted.

    def may_be_spent(self) -> bool:
        """Tell whether its transcript may be gone, and so the recording is due for removal."""
        if self.transcript:
            return not os.path.exists(self.transcript)
        return time.time() - self.checked_at > RECHECK_SECONDS


class _Saved(Struct):
    version: int
    summaries: dict[str, Summary]


class Catalog:
    """All recordings: summaries of those at rest, and the others in full."""

    def __init__(self) -> None:
        saved, sessions = _load(), str(paths.sessions())
        self.resting: dict[str, Summary] = {}
        self.awake: list[Recording] = []
        for name in sorted(recordings.names()):
            summary = saved.get(name)
            if summary and summary.size == recordings.events_size(f"{sessions}/{name}"):
                self.resting[name] = summary
            else:
                self.awake.append(recordings.named(name))
        self._changed = len(saved) != len(self.resting)

    def add_if_at_rest(self, recording: Recording, tokens: Tokens | None = None) -> None:
        size = recording.size()
        if not (size and recording.is_at_rest()):
            return
        runs, root = recording.runs(), recording.last_root()
        transcript = next(
            (path for path in recording.transcripts() if path != recording.journal), None
        )
        self.resting[recording.folder.name] = Summary(
            size,
            recording.trace_id,
            bytes(root) if root else None,
            bytes(transcript) if transcript else None,
            time.time(),
            max((run.last_event_at for run in runs), default=0),
            tokens or recording.progress().tokens,
        )
        self._changed = True

    def save(self) -> None:
        if self._changed:
            with suppress(OSError):
                files.write(_path(), msgspec.json.encode(_Saved(1, self.resting)))
            self._changed = False


def _load() -> dict[str, Summary]:
    try:
        saved = msgspec.json.decode(_path().read_bytes(), type=_Saved)
    except (OSError, ValueError):
        return {}
    return saved.summaries if saved.version == 1 else {}


def _path() -> Path:
    return paths.home() / locations.RESTING
