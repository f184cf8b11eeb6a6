"""The text around a value, the same however deep in JSON it lies and whatever viewer printed it."""

from typing import NamedTuple

from wind.scrub.syntax import GUTTER, Pattern, backslashes_before, quote_depth, unescaped

BYTES_BEFORE, BYTES_AFTER = 900, 400
LINES_BEFORE, LINES_AFTER = 6, 3

_QUOTE = Pattern(rb'\\*+"')
_KEY = Pattern(rb'"([\w.@-]{1,60}+)\\*+": ?\[?\Z')
_BETWEEN_LINES = Pattern(rb'", ?\\*+"(?=[-+ ])')  # Of a patch that is kept as a JSON array.
_BREAK = Pattern(rb"\\\\*+(?:r\\++)?n")
_TAB = Pattern(rb"\\\\*+t")
_GUTTER = Pattern(rb"(?:%s)?(?:\+(?!\+))?" % GUTTER)


class Context(NamedTuple):
    above: tuple[bytes, ...]  # The nearest line first.
    before: bytes  # On the value's own line.
    after: bytes
    below: tuple[bytes, ...]
    field: bytes  # The key of the JSON string that holds all this.


def of(data: bytes, start: int, end: int) -> Context:
    before = _BETWEEN_LINES.compiled.sub(b"\n", data[max(0, start - BYTES_BEFORE) : start])
    after = _BETWEEN_LINES.compiled.sub(b"\n", data[end : end + BYTES_AFTER])
    field = b""
    if opening := _opening(before, fills_string=bool(_QUOTE.match(after))):
        field, at, depth = opening
        before, after = before[at:], after[: _closing(after, depth)]
    *above, own = map(_plain, _lines(before)[-LINES_BEFORE - 1 :])
    rest, *below = _lines(after)[: LINES_AFTER + 1]
    return Context(tuple(above[::-1]), own, unescaped(rest), tuple(map(_plain, below)), field)


def _opening(before: bytes, *, fills_string: bool) -> tuple[bytes, int, int] | None:
    """Find the innermost JSON field that holds more than the value: its key, start and depth."""
    shallowest = at = len(before)
    while shallowest and (at := before.rfind(b'"', 0, at)) >= 0:
        if (depth := _depth(before, at)) < shallowest:
            shallowest = depth
            key = _KEY.search(before, max(0, at - 100), at - 2**depth + 1)
            if key and not (fills_string and at + 1 == len(before)):
                return key[1], at + 1, depth
    return None


def _closing(after: bytes, depth: int) -> int:
    at = -1
    while (at := after.find(b'"', at + 1)) >= 0:
        if _depth(after, at) <= depth:
            return at
    return len(after)


def _depth(text: bytes, quote: int) -> int:
    return quote_depth(backslashes_before(text, quote))


def _lines(text: bytes) -> list[bytes]:
    text = _TAB.compiled.sub(b"\t", _BREAK.compiled.sub(b"\n", text))
    return [line.rstrip(b"\\\r") for line in text.split(b"\n")]


def _plain(line: bytes) -> bytes:
    gutter = _GUTTER.match(line)
    return unescaped(line[gutter.end() :] if gutter else line)
