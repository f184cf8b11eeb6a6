"""Merges the files of two bundles, each with the file of the same name."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from msgspec import Struct

from wind.agents.identity import LineFormat
from wind.merge import entries, ordering, redactions
from wind.merge.entries import Entry
from wind.merge.redactions import Mismatch, Secrets
from wind.merge.scratch import Scratch, whole_lines
from wind.model import bundle
from wind.model.bundle import Bundle
from wind.util.files import Span


class File(Struct):
    chunks: Callable[[], Iterable[bytes]]
    same_in: list[Bundle]  # The bundles that hold exactly this, under this name.


class Transcript:
    """The merged `files` of two `sources`, of which the newer comes first."""

    def __init__(
        self, held: Bundle, new: Bundle, newer: Bundle, line_format: LineFormat, scratch: Scratch
    ) -> None:
        self._held, self._new = held, new
        self.sources = (new, held) if newer is new else (held, new)
        self._format, self._scratch = line_format, scratch
        self._exposed: tuple[Secrets, Secrets] = ({}, {})
        self._inherited: dict[str, int] = {}
        self.files = {name: _as_it_is(name, held) for name in held.names()}
        for name in new.names():
            if name not in held.sizes:
                self.files[name] = _as_it_is(name, new)
            elif bundle.is_json_lines(name):
                self.files[name] = self._merge_lines(name)
            elif line_format.is_rewritten(name):
                self.files[name] = self._merge_record(name)
            else:
                self._merge_output(name)
        for name, count in self._inherited.items():
            if count:
                self._record_inheritance(name, count)

    def is_all_in(self, source: Bundle) -> bool:
        return all(source in file.same_in for file in self.files.values())

    def exposed_by(self, bundles: Iterable[Bundle]) -> Secrets:
        """Return the secrets that those bundles left in a line from which the other cut them."""
        exposed = (self._exposed[self.sources.index(one)] for one in bundles)
        return {secret: marker for secrets in exposed for secret, marker in secrets.items()}

    def _merge_lines(self, name: str) -> File:
        inherited = {one: self._format.inherited_lines(one, name) for one in self.sources}
        if extended := self._extended(name):
            self._inherited[name] = max(inherited.values())
            return extended
        read = {
            one: entries.read(
                whole_lines(one.chunks(name)),
                self._format.identify(one, name),
                inherited[one],
                self._scratch,
            )
            for one in self.sources
        }
        for one, other in (self.sources, self.sources[::-1]):
            entries.drop_torn_line(read[one], whole_lines(other.chunks(name)), self._scratch)
        newer, older = read.values()
        twins = entries.Pairing(newer, older, self._scratch, self._exposed).twins
        merged = ordering.interleave(read[self._held], read[self._new], twins)
        merged.sort(key=lambda entry: not entry.inherited)
        self._inherited[name] = sum(entry.inherited for entry in merged)
        return self._made(name, self._spans(merged))

    def _record_inheritance(self, name: str, count: int) -> None:
        for record, data in self._format.inheritance_record(name, count).items():
            self.files[record] = self._made(record, [self._scratch.add([data])])

    def _spans(self, merged: list[Entry]) -> list[Span]:
        """Join neighbours into runs, and end any unfinished line that is no longer the last."""
        newline = self._scratch.add([b"\n"])
        spans: list[Span] = []
        for entry in merged:
            start = spans.pop()[0] if spans and spans[-1][1] == entry.start else entry.start
            spans.append((start, entry.end))
            if not entry.finished and entry is not merged[-1]:
                spans.append(newline)
        return spans

    def _merge_record(self, name: str) -> File:
        merged = self._extended(name) or self._combined(name, name)
        return merged or _as_it_is(name, self.sources[0])

    def _merge_output(self, name: str) -> None:
        """Merge two copies of a tool's output. If they differ, keep both, adding `~` to a name."""
        place, merged = name, self._extended(name)
        while not merged and place in self._held.sizes:
            if not (merged := self._combined(place, name)):
                place += "~"
        self.files[place] = merged or File(partial(self._new.chunks, name), [])

    def _extended(self, name: str) -> File | None:
        """Return the longer copy if it begins with the other, which is the usual and cheap case."""
        shorter, longer = sorted(self.sources, key=lambda one: one.sizes[name])
        if not _begins_with(longer.chunks(name), shorter.chunks(name)):
            return None
        same_in = [one for one in self.sources if one.sizes[name] == longer.sizes[name]]
        return File(partial(longer.chunks, name), same_in)

    def _combined(self, held_name: str, new_name: str) -> File | None:
        names = {self._held: held_name, self._new: new_name}
        newer, older = (whole_lines(one.chunks(names[one])) for one in self.sources)
        try:
            span = self._scratch.add(redactions.combine(newer, older, self._exposed, is_json=False))
        except Mismatch:
            return None
        return self._made(held_name, [span])

    def _made(self, name: str, spans: list[Span]) -> File:
        chunks, size = partial(self._scratch.chunks, spans), sum(b - a for a, b in spans)
        as_long = [one for one in self.sources if one.sizes.get(name) == size]
        return File(chunks, [one for one in as_long if _begins_with(one.chunks(name), chunks())])


def _as_it_is(name: str, source: Bundle) -> File:
    return File(partial(source.chunks, name), [source])


def _begins_with(whole: Iterator[bytes], beginning: Iterable[bytes]) -> bool:
    have = memoryview(b"")
    for chunk in beginning:
        at = 0
        while at < len(chunk):
            have = have or memoryview(next(whole, b""))
            part = have[: len(chunk) - at]
            if not (part and chunk.startswith(part, at)):
                return False
            have, at = have[len(part) :], at + len(part)
    return True
