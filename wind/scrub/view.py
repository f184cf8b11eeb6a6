"""Normalizes text for the rules, and maps each place back to the source."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator

from wind.scrub.matcher import Matcher
from wind.scrub.rule import Cut
from wind.scrub.syntax import backslashes_before

Replacement = tuple[int, int, bytes]

_CONTROL = rb"(?:\[[0-9;:?]{0,40}[A-Za-z]|\(B)"
_SPELLINGS = {
    b"%3a%2f%2f": b"://",
    b"%3d": b"=",
    b"%3a": b":",
    b"%40": b"@",
    b"%22": b"'",
    b"&quot;": b"'",
    b"&#34;": b"'",
    b"&#39;": b"'",
    b"&amp;": b"&",
}
_COLOUR, _ESCAPED_COLOUR, _UNICODE, _SLASH, _SPELLING = range(5)
ESCAPES = (
    rb"\x1b" + _CONTROL,
    rb"\\(?:u001[bB]|x1[bB]|033|e)" + _CONTROL,
    rb"\\u00(?:[2-7][0-9a-fA-F]|0[9aAdD])",
    rb"\\/",
    b"(?i)" + b"|".join(_SPELLINGS),
)
_SHORT_ESCAPES = {b"\n": b"n", b"\r": b"r", b"\t": b"t"}


class View:
    def __init__(self, source: bytes, replacements: Iterable[Replacement]) -> None:
        """Apply `replacements` to `source`. They must be in order, and must not overlap."""
        self._starts: list[int] = []
        # Each one's end in `text`, then its start and end in the source.
        self._replacements: list[tuple[int, int, int]] = []
        pieces: list[bytes | memoryview] = []
        whole = memoryview(source)
        done = size = 0
        for start, end, replacement in replacements:
            pieces += whole[done:start], replacement
            self._starts.append(size := size + start - done)
            self._replacements.append((size := size + len(replacement), start, done := end))
        self.text = b"".join([*pieces, whole[done:]]) if pieces else source

    def all_in_source(self, cuts: list[Cut]) -> list[Cut]:
        return list(map(self.in_source, cuts)) if self._replacements else cuts

    def in_source(self, cut: Cut) -> Cut:
        start, end = cut.start, cut.end
        if index := bisect_right(self._starts, start):
            here, first, last = self._replacements[index - 1]
            start = first if start < here else last + start - here
        if index := bisect_left(self._starts, end):
            here, _, last = self._replacements[index - 1]
            end = last + max(0, end - here)
        return cut.moved(start, end)


def normalizing(data: bytes, escapes: Matcher) -> Iterator[Replacement]:
    """Yield the replacements that drop colour codes and spell needlessly escaped ASCII plainly."""
    done = 0
    for start, end, which in sorted(escapes.hits(data), key=lambda hit: (hit[0] << 32) - hit[1]):
        if start < done:
            continue
        if which == _SLASH and data[start - 1] != 0x5C:  # The commonest, by far.
            yield start, end, b"/"
        elif which == _COLOUR:
            yield start, end, b""
        elif which == _SPELLING:
            yield start, end, _SPELLINGS[data[start:end].lower()]
        else:
            run = backslashes_before(data, start + 1)
            # The rest of the run are backslashes that the text itself holds.
            own = run if which == _SLASH else run & -run
            yield max(done, start + 1 - own), end, _plain(which, data[start:end], own)
        done = end


def _plain(which: int, escape: bytes, backslashes: int) -> bytes:
    if which != _UNICODE:
        return b"/" if which == _SLASH else b""
    character = bytes([int(escape[2:], 16)])
    if character in b'"\\':
        return b"\\" * (2 * backslashes - 1) + character
    if character in _SHORT_ESCAPES:
        return b"\\" * backslashes + _SHORT_ESCAPES[character]
    return character
