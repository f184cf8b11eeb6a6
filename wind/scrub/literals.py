"""Finds given values in any spelling: escaped, URL-encoded, base64, or a line at a time.

Hyperscan scans fastest, but is slow to compile. So many values go into an index of n-grams
instead, until scanning with that has cost as much as compiling would.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from wind.scrub import matcher, needles, spellings
from wind.scrub.needles import Form, Needle
from wind.scrub.ngrams import NgramIndex
from wind.scrub.rule import Cut
from wind.scrub.syntax import ALNUM

_FEW = 32
_MOST_COMPILED = 20_000
_SHORT_TEXT = 1 << 14
# How many bytes the index scans in the time that it takes to start compiling, and for a value.
_START_COST = 15_000
_PLAIN_COST, _SYMBOLS_COST = 2000, 30_000

_Owned = tuple[Needle, bytes]  # With the value that it stands for.
_Hit = tuple[tuple[int, int], Needle, bytes]


class _Uncompiled:
    """Values that the index looks for, and those that it has yet to be given."""

    def __init__(self, few: int) -> None:
        self.few = few  # So many are compiled whatever the cost.
        self.new: list[bytes] = []
        self.indexed: list[bytes] = []
        self.symbols: set[int] = set()  # Of the indexed values.
        self.index = NgramIndex()
        self.scan_budget = _START_COST


class Literals:
    def __init__(self, *, encodings: bool) -> None:
        self._encodings = encodings
        self._secrets: dict[bytes, bytes] = {}  # Each value, and the secret it is part of, if any.
        self._keys: set[bytes] = set()
        # The same few known values serve trace after trace, so their matcher is often at hand.
        self._known, self._learned = _Uncompiled(_FEW), _Uncompiled(0)
        self._to_compile: list[_Owned] = []
        self._batches: list[tuple[list[_Owned], matcher.Matcher]] = []

    def __bool__(self) -> bool:
        return bool(self._secrets)

    def add(self, value: bytes, secret: bytes = b"", *, learned: bool = False) -> bool:
        """Add a value, and tell whether it is new. A `learned` one is not sought inside cuts."""
        if not value or value in self._secrets:
            return False
        self._secrets[value] = secret
        (self._learned if learned else self._known).new.append(value)
        return True

    def add_key(self, key: bytes) -> None:
        """Add a value that is certainly secret, however little it looks it."""
        if key and key not in self._secrets:
            self._secrets[key] = b""
            self._keys.add(key)
            self._to_compile += self._owned([key])

    def expect(self, size: int) -> None:
        """Count `size` bytes that are yet to be scanned, so that compiling is not put off."""
        self._known.scan_budget -= size
        self._learned.scan_budget -= size

    def cuts(self, data: bytes, made: Iterable[Cut] = ()) -> Iterator[Cut]:
        """Find each occurrence, given the cuts `made` so far. A cut has a `secret`, and no kind."""
        hits: list[_Hit] = []
        if self._stays_indexed(self._known, len(data)):
            hits += self._indexed_hits(self._known.index, data, [])
        if self._stays_indexed(self._learned, len(data)):
            skipped = _closed_spans(data, made, self._learned.symbols)
            hits += self._indexed_hits(self._learned.index, data, skipped)
        hits += self._compiled_hits(data)  # Last, since the index may have handed values over.
        for (start, end), needle, value in hits:
            secret = self._secrets[value] or value
            if not self._encodings:
                yield Cut(start, end, "", secret)
            elif cut := needles.cut_at(data, start, end, needle, secret):
                yield cut

    def _needles(self, value: bytes) -> Iterator[Needle]:
        if not self._encodings:
            return iter([Needle(value, Form.VALUE)])
        if value in self._keys:
            return needles.of_key(value)
        return needles.of_value(value, encoded=not self._secrets[value])

    def _owned(self, values: list[bytes]) -> list[_Owned]:
        return [(needle, value) for value in values for needle in self._needles(value)]

    def _stays_indexed(self, group: _Uncompiled, to_scan: int) -> bool:
        """Hand `group` to the index or to hyperscan, whichever is cheaper by now."""
        new, group.new = group.new, []
        group.indexed += new
        group.scan_budget += sum(map(_compiling_cost, new)) - to_scan
        count = len(group.indexed)
        if count <= group.few or (group.scan_budget < 0 and count <= _MOST_COMPILED):
            if count:
                self._to_compile += self._owned(group.indexed)
                group.indexed, group.index = [], NgramIndex()
            group.scan_budget = _START_COST
            return False
        group.symbols.update(_symbols(new))
        rest = [value for value in new if needles.has_parts(value)]
        rest += group.index.add_all([value for value in new if not needles.has_parts(value)])
        for needle, value in self._owned(rest):
            if not group.index.add(needle.text, value):
                self._to_compile.append((needle, value))
        return True

    def _indexed_hits(
        self, index: NgramIndex, data: bytes, skipped: list[tuple[int, int]]
    ) -> Iterator[_Hit]:
        for at, ngram, value in index.hits(data, skipped):
            start = at - value.find(ngram)
            if 0 <= start <= at and data.startswith(value, start):
                yield (start, start + len(value)), Needle(value, Form.VALUE), value
                continue
            suspects = [needle for needle in self._needles(value) if ngram in needle.text]
            spans = [(spellings.span_around(each.text, data, at), each) for each in suspects]
            found = [(span, needle, value) for span, needle in spans if span]
            if not found and index.drop_if_common(ngram):
                self._to_compile += ((needle, value) for needle in suspects)
            yield from found

    def _compiled_hits(self, data: bytes) -> Iterator[_Hit]:
        if self._to_compile and self._is_worth_compiling(data):
            self._compile()
        for owned, batch in self._batches:
            for _, end, index in batch.hits(data):
                needle, value = owned[index]
                if span := spellings.span_ending(needle.text, data, end):
                    yield span, needle, value

    def _is_worth_compiling(self, data: bytes) -> bool:
        """Tell whether `data` is worth compiling for, to spare a search query that cost."""
        if len(data) > _SHORT_TEXT or len(self._to_compile) > 1000:
            return True
        return any(spellings.may_hold(data, needle.text) for needle, _ in self._to_compile)

    def _compile(self) -> None:
        owned, self._to_compile = self._to_compile, []
        # Batches double in size, so values that arrive one by one are not compiled over and over.
        while self._batches and len(self._batches[-1][0]) <= 2 * len(owned):
            owned = self._batches.pop()[0] + owned
        self._batches.append((owned, _matcher(tuple(needle for needle, _ in owned))))


def _symbols(values: list[bytes]) -> bytes:
    """List the symbols in `values`, but for the padding of base64."""
    return b"".join([value.rstrip(b"=") for value in values]).translate(None, ALNUM)


def _closed_spans(data: bytes, cuts: Iterable[Cut], symbols: set[int]) -> list[tuple[int, int]]:
    """List the spans of the `cuts` that no value made of `symbols` could reach out of."""
    if symbols & set(b"\"'<>"):  # Each can be spelled with an entity, or as another quote.
        symbols = symbols | set(b"\"'&")
    before, after = set(b"\"' =:") - symbols, set(b"\"' &@;\n") - symbols
    escaped = () if symbols & set(b'"\n\\') else (b'\\"', b"\\n")
    return sorted(
        (start, end)
        for start, end, _, _, _, _ in cuts
        if data[start - 1] in before
        and end < len(data)
        and (data[end] in after or data.startswith(escaped, end))
    )


def _compiling_cost(value: bytes) -> int:
    return _PLAIN_COST if value.isalnum() or spellings.PLAIN.fullmatch(value) else _SYMBOLS_COST


@lru_cache(maxsize=8)  # An import scrubs many conversations with the same known values.
def _matcher(batch: tuple[Needle, ...]) -> matcher.Matcher:
    return matcher.compiled([needles.trigger(needle) for needle in batch], starts=False)
