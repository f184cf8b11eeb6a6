"""Finds which entries two copies of a JSON Lines file share.

An entry is a line or, where an agent gives its lines no identity, a turn's lines.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from itertools import chain

from msgspec import Struct

from wind.agents.identity import Identity
from wind.files import Span
from wind.merge import redactions
from wind.merge.redactions import MARKER_START, Mismatch, Secrets
from wind.merge.scratch import Scratch

_HEAD_BYTES = 160


class Entry(Struct, eq=False, gc=False):
    start: int  # In the scratch file.
    end: int
    digest: int
    id: int | None  # A hash of the agent's.
    time: str | None
    opens_turn: bool
    progress: int
    inherited: bool
    markers: int = 0
    finished: bool = True  # Whether it ends in a newline.

    @property
    def span(self) -> Span:
        return self.start, self.end

    @property
    def is_distinct(self) -> bool:
        """Whether it stands for one place in the conversation. Bookkeeping repeats itself."""
        return self.id is not None or self.time is not None or self.opens_turn


def read(
    lines: Iterable[bytes], identities: Iterable[Identity], inherited: int, scratch: Scratch
) -> list[Entry]:
    entries: list[Entry] = []
    for number, (line, known) in enumerate(zip(lines, identities, strict=True)):
        start, end = scratch.add([line])
        if known.continues and entries and line.endswith((b"\n", b"}")):
            entry = entries[-1]
            entry.end, entry.digest = end, hash((entry.digest, line))
        else:
            # A pattern can cut ids too, and what is left would make different lines the same.
            named = hash(known.id) if known.id and MARKER_START.decode() not in known.id else None
            about = known.time, known.opens_turn, known.progress, number < inherited
            entries.append(entry := Entry(start, end, hash(line), named, *about))
        entry.markers += line.count(MARKER_START)
        entry.finished = line.endswith(b"\n")
    return entries


def drop_torn_line(entries: list[Entry], other: Iterable[bytes], scratch: Scratch) -> None:
    """Remove a last line that was cut short, if one of the `other` copy's lines is more of it."""
    if not entries or entries[-1].finished or entries[-1].is_distinct:
        return
    torn = b"".join(scratch.chunks([entries[-1].span]))
    for line in other:
        if line != torn and _begin_alike(_head(torn), _head(line)):
            with suppress(Mismatch):
                if next(redactions.combine([line], [torn], ({}, {}), is_json=True)) != torn:
                    entries.pop()
                    return


def _head(text: bytes) -> bytes:
    """Its first bytes, up to where a marker, or the quote ahead of one, could be."""
    plain, marker, _ = text[:_HEAD_BYTES].partition(MARKER_START)
    return plain[: -1 if marker else -len(MARKER_START)]


def _begin_alike(head: bytes, other: bytes) -> bool:
    return head.startswith(other) or other.startswith(head)


class Pairing:
    """Pairs each entry with its twin in the other copy, and gives both the better text."""

    def __init__(
        self,
        newer: list[Entry],
        older: list[Entry],
        scratch: Scratch,
        exposed: tuple[Secrets, Secrets],
    ) -> None:
        self.twins: dict[Entry, Entry] = {}
        self._newer, self._older = newer, older
        self._scratch, self._exposed = scratch, exposed
        self._heads: dict[Entry, bytes] = {}
        self._pair_by(lambda entry: hash((entry.digest, entry.time)))
        self._pair_by(lambda entry: entry.id)
        self._pair_mistimed()
        for new, old in chain(
            self._alike(newer, older), (x[::-1] for x in self._alike(older, newer))
        ):
            if text := self._combined(new, old):
                self._join(new, old, text)

    def _unpaired(self, entries: list[Entry]) -> Iterator[Entry]:
        return (entry for entry in entries if entry not in self.twins)

    def _pair_by(self, key: Callable[[Entry], Hashable]) -> None:
        """Pair the first of each key with the first, the second with the second, and so on."""
        wanted = set(map(key, self._unpaired(self._newer))) - {None}
        waiting = defaultdict(list)
        for old in self._unpaired(self._older[::-1]):
            if key(old) in wanted:
                waiting[key(old)].append(old)
        for new in self._unpaired(self._newer):
            if same := waiting.get(key(new)):
                old = same.pop()
                self._join(new, old, self._better(new, old))

    def _pair_mistimed(self) -> None:
        """Pair equal texts where one has no time, or a time that the other copy gives elsewhere.

        Cursor's times are inferred. Two turns with the same words and times of their own stay two.
        """
        doubtful = {x.time for x in self._newer} & {x.time for x in self._older} | {None}
        unpaired = self._unpaired([*self._newer, *self._older])
        digests = {entry.digest for entry in unpaired if entry.time in doubtful}
        self._pair_by(lambda entry: entry.digest if entry.digest in digests else None)

    def _better(self, new: Entry, old: Entry) -> Span:
        if new.digest == old.digest:
            return new.span
        if new.progress == old.progress and (text := self._combined(new, old)):
            return text
        return max(new, old, key=lambda entry: (entry.progress, entry.markers)).span

    def _alike(self, ours: list[Entry], theirs: list[Entry]) -> Iterator[tuple[Entry, Entry]]:
        """Yield the pairs that may differ only in what was scrubbed, or in how far they go."""
        by_time = defaultdict(list)
        for entry in self._unpaired(theirs):
            by_time[entry.time].append(entry)
        for entry in self._unpaired(ours):
            may_grow = entry.id is None and (entry.opens_turn or not entry.finished)
            if not (may_grow or entry.markers):
                continue
            candidates = theirs if may_grow and not entry.time else by_time.get(entry.time, [])
            for other in self._unpaired(candidates):
                if None in (entry.id, other.id) and _begin_alike(*map(self._head, (entry, other))):
                    yield entry, other
                    if entry in self.twins:
                        break

    def _head(self, entry: Entry) -> bytes:
        if entry not in self._heads:
            span = entry.start, min(entry.start + _HEAD_BYTES, entry.end)
            self._heads[entry] = _head(b"".join(self._scratch.chunks([span])))
        return self._heads[entry]

    def _combined(self, new: Entry, old: Entry) -> Span | None:
        copies = self._scratch.lines(new.span), self._scratch.lines(old.span)
        try:
            return self._scratch.add(redactions.combine(*copies, self._exposed, is_json=True))
        except Mismatch:
            return None

    def _join(self, new: Entry, old: Entry, text: Span) -> None:
        self.twins[new], self.twins[old] = old, new
        new.start, new.end = old.start, old.end = text
        if not (new.finished and old.finished):
            last_byte = b"".join(self._scratch.chunks([(new.end - 1, new.end)]))
            new.finished = old.finished = last_byte == b"\n"
        new.inherited = old.inherited = new.inherited or old.inherited
