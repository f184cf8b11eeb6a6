"""Remembers where a conversation's last capture stopped, so that the next takes only the rest.

A lost bookmark costs one whole capture, and nothing else.
"""

import hashlib
from collections.abc import Iterable
from functools import partial

import msgspec
from msgspec import Struct

import wind
from wind.agents.runs import Run
from wind.agents.transcripts import Part, Selection
from wind.capture.recordings import Recording
from wind.model import bundle
from wind.model.bundle import Link
from wind.model.records import Metadata
from wind.scrub import labels
from wind.scrub.scrubber import Place, Scrubber
from wind.util import files, formats, log

CHECKED_BYTES = 500_000  # At each end of what was captured of a file.
_SAVED = "bookmark.json"
_REFUSED = "bookmark.refused"


class Captured(Struct, array_like=True):
    size: int
    checksum: str
    places: list[tuple[int, int, str, int]]  # Of the secrets learned there: see `scrubber.Place`.


class Bookmark(Struct, kw_only=True):
    version: int = 1
    wind_version: str = wind.__version__  # Another may scrub differently.
    link: Link
    time: float  # Of the last hook that the capture covered.
    files: dict[str, Captured]
    is_uncut: bool  # Whether every file was taken from its start, with nothing left out.
    ancestors: list[str]
    metadata: Metadata
    scrub_settings: str
    scrub_values: str
    in_segments: int  # The bytes that were added since the last whole capture.

    @property
    def sizes(self) -> dict[str, int]:
        return {name: captured.size for name, captured in self.files.items()}

    def select(self, recording: Recording, runs: list[Run]) -> Selection | None:
        """Select without reading what was captured already, if that can be done."""
        select_grown = recording.agent.select_grown
        parts = select_grown(recording.conversation, runs, self.sizes) if self.is_uncut else None
        if parts is None or not self.is_start_of(parts):
            return None
        inherits = self.metadata.inherits or []
        return Selection(parts, False, "", self.ancestors, inherits, unchanged=self.sizes)

    def is_start_of(self, parts: list[Part]) -> bool:
        """Tell whether the files that were captured have at most gained lines since."""
        return all(_begins_with(x, self.files[x.name]) for x in parts if x.name in self.files)

    def covers_no_more_than(self, selection: Selection) -> bool:
        return self.files.keys() <= set(selection.names()) and self.is_start_of(selection.parts)

    def teach(self, scrubber: Scrubber, parts: list[Part], met: list[str]) -> bool:
        """Have `scrubber` go on from the last capture's. Return False if it cannot."""
        by_name = {part.name: part for part in parts}
        places = [(x, Place._make(one)) for x in self.files for one in self.files[x].places]
        is_alike = scrubber.checksums(self.link.id)[0] == self.scrub_settings
        if not (is_alike and all(name in by_name for name, _ in places)):
            return False
        spans = ((by_name[name], x, max(x.start - labels.REACH, 0)) for name, x in places)
        scrubber.recall(((x, part.bytes_between(start, x.end)) for part, x, start in spans), met)
        return True

    def may_hold_more(self, scrubber: Scrubber, parts: list[Part]) -> bool:
        """Tell whether what was captured could hold a secret that has become known since."""
        if (
            scrubber.checksums(self.link.id)[1] == self.scrub_values
            and not scrubber.has_learned_more
        ):
            return False
        earlier = [x.between(0, self.files[x.name].size) for x in parts if x.name in self.files]
        texts: list[Iterable[bytes]] = [[msgspec.json.encode(self.metadata)]]
        texts += (files.line_blocks(part.chunks()) for part in earlier)
        return len(earlier) < len(self.files) or any(map(scrubber.finds_more_in, texts))

    def rest_of(self, parts: list[Part]) -> list[Part]:
        sizes = self.sizes
        return [
            x.between(sizes.get(x.name, 0), x.size) for x in parts if x.size != sizes.get(x.name)
        ]


def checksum(part: Part, size: int) -> str:
    digest, head = hashlib.sha256(), min(CHECKED_BYTES, size)
    for start, end in ((0, head), (max(head, size - CHECKED_BYTES), size)):
        digest.update(part.bytes_between(start, end))
    return digest.hexdigest()


def _begins_with(part: Part, captured: Captured) -> bool:
    size = captured.size
    if part.size == size and part.origin:  # Reading every side file would cost too much.
        return True
    ends_a_line = not size or part.bytes_between(size - 1, size) == b"\n"
    may_have_grown = part.size > size and bundle.is_json_lines(part.name) and ends_a_line
    return (may_have_grown or part.size == size) and checksum(part, size) == captured.checksum


def load(recording: Recording) -> Bookmark | None:
    read = partial(formats.read_json, recording.folder / _SAVED, Bookmark, hint="delete it")
    found = log.best_effort("a bookmark", read)
    return found if found and found.wind_version == wind.__version__ else None


def save(recording: Recording, bookmark: Bookmark | None) -> None:
    if bookmark:
        formats.write_json(recording.folder / _SAVED, msgspec.to_builtins(bookmark))
    else:
        (recording.folder / _SAVED).unlink(missing_ok=True)


def refuse(recording: Recording) -> None:
    """Record that the stream takes no segment now, so that the next capture is whole."""
    (recording.folder / _REFUSED).touch()


def take_refusal(recording: Recording) -> bool:
    try:
        (recording.folder / _REFUSED).unlink()
    except FileNotFoundError:
        return False
    return True
