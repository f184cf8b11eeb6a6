"""What every reader needs: quick tests of a line, spilled results, and a count of the unread."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import msgspec

from wind.agents.transcripts import TranscriptFiles
from wind.model import events
from wind.util import files

MAX_BYTES = 32_000_000
MAX_READS = 8  # Of one file. Otherwise a small transcript could name a large file without end.
MAX_UNREAD_KINDS = 200
DAMAGED = "damaged"

T = TypeVar("T")

_PLAIN_KIND = re.compile(r"[\w./-]{1,60}", re.ASCII)


def may_be_record(raw: bytes) -> bool:
    """Tell whether the line could be a JSON object that has a field."""
    return len(raw) > 5 and (raw[-1] == 125 or raw.rstrip().endswith(b"}"))  # 125 is `}`.


def decoded(decode: Callable[[Any], T], raw: msgspec.Raw | bytes) -> T | None:
    """Decode JSON, or return None. `json` mends what msgspec refuses: a BOM, or half an emoji."""
    try:
        return decode(raw)
    except (msgspec.ValidationError, RecursionError):
        return None
    except ValueError:
        raw = bytes(raw)
    if raw.isascii() and b"\\u" not in raw:
        return None
    try:
        value = json.loads(raw.decode("utf-8-sig", "replace"))
        return decode(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except (ValueError, RecursionError):
        return None


def version_of(text: object) -> tuple[int, ...]:
    """Parse an agent's version for comparing. An unknown one is older than any."""
    return tuple(map(int, re.findall(r"\d{1,9}", text[:40]))) if isinstance(text, str) else ()


class UnreadRows:
    """A count of the rows that are neither understood nor known bookkeeping."""

    def __init__(self) -> None:
        self.file = ""  # The one being read.
        self._counts: Counter[tuple[str, str]] = Counter()

    def add(self, kind: object) -> None:
        """Count a row of the current file. One that has no kind is damaged."""
        key = self.file, kind if isinstance(kind, str) and kind else DAMAGED
        if key not in self._counts and (
            len(self._counts) >= MAX_UNREAD_KINDS or not _PLAIN_KIND.fullmatch(key[1])
        ):
            key = self.file, "other"  # A kind is shown to people, and a row can hold anything.
        self._counts[key] += 1

    def report(self, names: list[str], known: re.Pattern[str]) -> Iterator[events.Unread]:
        """Yield the counts, and each of the files `names` that is not `known` or wind's own."""
        yield from (events.Unread(*key, rows) for key, rows in self._counts.items())
        for name in names:
            if not (known.fullmatch(name) or name.rpartition("/")[2].startswith("wind-")):
                yield events.Unread(name)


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
