"""Reads the results that were too long for a line, and that an agent spilled to side files."""

from collections import Counter

from wind.agents.base import TranscriptFiles
from wind.util import files

MAX_BYTES = 32_000_000
MAX_READS = 8  # Of one file. Otherwise a small transcript could name a large file without end.


class Spills:
    def __init__(self, transcript: TranscriptFiles | None) -> None:
        self._transcript = transcript
        self._names = set(transcript.names() if transcript else ())
        self._reads: Counter[str] = Counter()

    def read(self, name: str) -> str | None:
        if not (self._transcript and name in self._names) or self._reads[name] >= MAX_READS:
            return None
        self._reads[name] += 1
        return files.joined(self._transcript.lines(name), MAX_BYTES).decode(errors="replace")
