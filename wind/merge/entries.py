"""Finds which entries two copies of a JSON Lines file share.

An entry is a line or, where an agent gives its lines no identity, a turn's lines.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from operator import itemgetter

from msgspec import Struct

from wind.agents.identity import Identity
from wind.merge import redactions
from wind.merge.redactions import MARKER_START, Mismatch, Secrets
from wind.merge.scratch import Scratch
from wind.util.files import Span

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

    @property
    def may_grow(self) -> bool:
        """Whether a longer entry could be the same one, with no id to show it."""
        return self.id is None and (self.opens_turn or not self.finished)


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
    head = _head(torn)
    for line in other:
        if line != torn and (line.startswith(head) or head.startswith(_head(line))):
            with suppress(Mismatch):
                if next(redactions.combine([line], [torn], ({}, {}), is_json=True)) != torn:
                    entries.pop()
                    return


def _head(text: bytes) -> bytes:
    """Return a text's first bytes, up to any marker and the quote that may have come with that."""
    plain, marker, _ = text[: 2 * _HEAD_BYTES].partition(MARKER_START)
    return (plain[:-1] if marker else plain)[:_HEAD_BYTES]


def _may_be_same(one: Entry, other: Entry) -> bool:
    has_same_time = one.time == other.time or None in (one.time, other.time)
    return has_same_time and None in (one.id, other.id)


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
        """Yield the pairs in which ours may be theirs with more scrubbed, or with less written."""
        inexact = [one for one in self._unpaired(ours) if one.markers or one.may_grow]
        others = self._unpaired(theirs) if inexact else ()
        by_head = sorted(((self._head(one), one) for one in others), key=itemgetter(0))
        for entry in inexact:
            head = self._head(entry)
            place = bisect_left(by_head, head, key=itemgetter(0))
            while entry not in self.twins and place < len(by_head):
                other_head, other = by_head[place]
                if not other_head.startswith(head):
                    break
                if other not in self.twins and _may_be_same(entry, other):
                    yield entry, other
                place += 1

    def _head(self, entry: Entry) -> bytes:
        span = entry.start, min(entry.start + 2 * _HEAD_BYTES, entry.end)
        return _head(b"".join(self._scratch.chunks([span])))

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
