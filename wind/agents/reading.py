"""What every reader needs: quick tests of a line, and results spilled to side files."""

from collections import Counter

from wind.agents.transcripts import TranscriptFiles
from wind.util import files

MAX_BYTES = 32_000_000
MAX_READS = 8  # Of one file. Otherwise a small transcript could name a large file without end.


def may_be_record(raw: bytes) -> bool:
    """Tell whether the line could be a JSON object that has a field."""
    return len(raw) > 5 and (raw[-1] == 125 or raw.rstrip().endswith(b"}"))  # 125 is `}`.


def may_be_mendable(raw: bytes) -> bool:
    """Tell whether bad Unicode could be all that is wrong with the line."""
    return not raw.isascii() or b"\\u" in raw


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
