"""Finds where any of very many values may be, by a few bytes of each. It needs no compiling."""

import binascii
import sys
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, compress, count
from operator import is_not
from typing import Literal

from wind.scrub.spellings import PLAIN
from wind.scrub.syntax import ALNUM

_FORMATS: dict[int, Literal["Q", "I"]] = {8: "Q", 4: "I"}  # Bytes that read as one integer.
_MOST_MISSES = 32
_MOST_SEARCHED = 64  # N-grams, one at a time. For more, one pass over every offset is quicker.
_PLAIN_ONLY = bytes(byte if byte in ALNUM + b"._-" else 0x20 for byte in range(256))


class NgramIndex:
    """An index from n-grams to values.

    Each n-gram belongs to one value, and is in every spelling of it or of its base64.
    """

    def __init__(self) -> None:
        self._tables: dict[int, dict[int, bytes]] = {size: {} for size in _FORMATS}
        self._misses: Counter[int] = Counter()

    def add_all(self, values: list[bytes]) -> list[bytes]:
        """Add `values` and their base64 in bulk. Return those that need `add`."""
        for quarter in (2, 4, 0, 3, 1) if values else ():
            ngrams = [value[(at := (len(value) - 8) * quarter // 4) : at + 8] for value in values]
            fits = [len(ngram) == 8 and ngram.isalnum() for ngram in ngrams]
            unfit = [value for value, fit in zip(values, fits, strict=True) if not fit]
            values = unfit + self._claim_all([*compress(ngrams, fits)], [*compress(values, fits)])
        return values

    def add(self, text: bytes, value: bytes) -> bool:
        """Add one form of `value`, if it has an n-gram that is free."""
        runs = PLAIN.compiled.findall(text)
        for size, table in self._tables.items():
            for run in runs:
                for at in range(len(run) - size + 1):
                    number = int.from_bytes(run[at : at + size], sys.byteorder)
                    if table.setdefault(number, value) is value:
                        return True
        return False

    def hits(
        self, data: bytes, skipped: list[tuple[int, int]]
    ) -> Iterator[tuple[int, bytes, bytes]]:
        """Yield the offset, n-gram and value of each occurrence outside the ordered `skipped`."""
        starts = [0, *(end for _, end in skipped)]
        ends = [*(start for start, _ in skipped), len(data)]
        gaps = list(map(data.__getitem__, map(slice, starts, ends)))
        offsets = [0, *accumulate(map(len, gaps))]
        text = b"".join(gaps)
        words = b" ".join(
            set(text.translate(_PLAIN_ONLY).split())
        )  # A log repeats most of its own.
        for size, table in self._tables.items():
            for at in _places(text, words, size, table) if table else ():
                ngram, gap = text[at : at + size], bisect_right(offsets, at) - 1
                if value := table[int.from_bytes(ngram, sys.byteorder)]:
                    yield starts[gap] + at - offsets[gap], ngram, value

    def drop_if_common(self, ngram: bytes) -> bool:
        """Count a false hit, and after many, stop using `ngram`. Return whether it is dropped."""
        number = int.from_bytes(ngram, sys.byteorder)
        self._misses[number] += 1
        if dropped := self._misses[number] > _MOST_MISSES:
            self._tables[len(ngram)][number] = b""
        return dropped

    def _claim_all(self, ngrams: list[bytes], values: list[bytes]) -> list[bytes]:
        """Index `values` by `ngrams`. Return those whose n-gram, or an encoding, is another's."""
        forms = [b"".join(ngrams)]
        for shift in range(3):  # Six bytes are eight characters, in one of three alignments.
            sixes = b"".join([ngram[shift : shift + 6] for ngram in ngrams])
            forms.append(binascii.b2a_base64(sixes, newline=False))
        refused: dict[bytes, None] = {}
        for form in forms:
            owners = map(self._tables[8].setdefault, memoryview(form).cast("Q"), values)
            refused |= dict.fromkeys(compress(values, map(is_not, owners, values)))
        return list(refused)


def _places(text: bytes, words: bytes, size: int, table: dict[int, bytes]) -> Iterator[int]:
    """Yield where `text`, which is made of `words`, holds an n-gram of `table`."""
    present = {hit for _, numbers in _ngrams(words, size) for hit in filter(table.get, numbers)}
    if len(present) > _MOST_SEARCHED:
        for shift, numbers in _ngrams(text, size):
            yield from compress(count(shift, size), map(present.__contains__, numbers))
        return
    for number in present:
        ngram, at = number.to_bytes(size, sys.byteorder), -1
        while (at := text.find(ngram, at + 1)) >= 0:
            yield at


def _ngrams(text: bytes, size: int) -> Iterator[tuple[int, memoryview]]:
    """Read `text` as integers from each first offset, so that no Python code runs for each."""
    for shift in range(min(size, len(text))):
        end = len(text) - (len(text) - shift) % size
        yield shift, memoryview(text)[shift:end].cast(_FORMATS[size])
