"""Joins cuts, and replaces them with redaction markers."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cache

from wind.scrub import jsonline
from wind.scrub.rule import MARKER_START, Cut
from wind.scrub.syntax import Pattern, utf8_character

_MARKER = Pattern(rb"\[REDACTED:[a-z0-9-]{1,40}\]")
# Text that is whole characters, on one line, and in JSON can only be the inside of one string.
_SAFE_ANYWHERE = Pattern(
    rb"(?<!\\)(?<!\\u)(?<!\\u.)(?<!\\u..)(?<!\\u...)"
    rb"[\d.+aefilnrstuyEIN{}\[\],: -]*+[ !#-\[\]-~]++"
)
_FEW_MARKERS = 100
_OPENS_VALUE = b"\"' =:"
_CLOSES_VALUE = Pattern(rb"""\\*+["'][,}\] ]|[\n&@; ]|\\++n""")


def merged(cuts: Iterable[Cut]) -> list[Cut]:
    """Sort cuts and join overlaps. The widest gives its kind; of equals, the first given."""
    result: list[Cut] = []
    reached = -1
    for cut in sorted(cuts, key=lambda cut: (cut.start << 32) - cut.end):
        if cut.start >= reached:
            result.append(cut)
            reached = cut.end
        elif cut.end > reached:
            last, reached = result[-1], cut.end
            widest = cut if cut.end - cut.start > last.end - last.start else last
            result[-1] = widest.moved(last.start, cut.end)
    return result


def uncovered(cuts: Iterable[Cut], spared: Iterable[Cut]) -> Iterator[Cut]:
    """Yield the `cuts` that do not lie wholly within something `spared`."""
    spans = merged(spared)
    for cut in cuts:
        index = bisect_right(spans, cut.start, key=lambda span: span.start)
        if not index or spans[index - 1].end < cut.end:
            yield cut


def outside_markers(text: bytes, cut: Cut) -> Iterator[Cut]:
    """Yield the parts of `cut` that are not markers already."""
    at = cut.start
    for marker in _MARKER.compiled.finditer(text, max(0, at - 52), cut.end + 52):
        if marker.end() > at and marker.start() < cut.end:
            if at < marker.start():
                yield cut.moved(at, marker.start())
            at = marker.end()
    if at < cut.end:
        yield cut.moved(at, cut.end)


def safe(block: bytes, cuts: Iterable[Cut]) -> list[Cut]:
    """Sort and reshape `cuts` so that no line is lost and no JSON is broken."""
    simple: list[Cut] = []
    others: list[Cut] = []
    for cut in merged(cuts):
        (simple if _SAFE_ANYWHERE.fullmatch(block, cut.start, cut.end) else others).append(cut)
    return merged([*simple, *_reshaped(block, others)]) if others else simple


def _reshaped(block: bytes, cuts: list[Cut]) -> Iterator[Cut]:
    for start, end, on_line in _by_line(block, cuts):
        if jsonline.is_json(block, start, end):
            yield from merged(jsonline.fitted(block, start, end, on_line))
        else:
            yield from merged(
                cut.moved(
                    utf8_character(block, cut.start)[0], utf8_character(block, cut.end - 1)[1]
                )
                for cut in on_line
            )


def applied(block: bytes, cuts: list[Cut]) -> tuple[bytes, list[int]]:
    """Replace `cuts` with markers, and return the text and where each marker ends.

    Of very many markers, only those that touch other text are listed.
    """
    few = len(cuts) <= _FEW_MARKERS
    source = memoryview(block)
    pieces: list[bytes | memoryview] = []
    places = []
    done = size = 0
    for start, end, kind, _, quote, _ in cuts:
        marker = _marker(kind, quote)
        pieces += source[done:start], marker
        size += start - done + len(marker)
        if few or block[start - 1] not in _OPENS_VALUE or not _CLOSES_VALUE.match(block, end):
            places.append(size)
        done = end
    return b"".join([*pieces, source[done:]]), places


@cache
def _marker(kind: str, quote: bytes) -> bytes:
    return b"%s%s%s]%s" % (quote, MARKER_START, kind.encode(), quote)


def _by_line(block: bytes, cuts: list[Cut]) -> Iterator[tuple[int, int, list[Cut]]]:
    start = end = -1
    on_line: list[Cut] = []
    for cut in cuts:
        at = cut.start
        while at < cut.end:
            if at > end:
                if on_line:
                    yield start, end, on_line
                (start, end), on_line = jsonline.line_around(block, at), []
            stop = min(cut.end, end - (block[end - 1 : end + 1] == b"\r\n"))
            if at < stop:
                on_line.append(cut.moved(at, stop))
            at = end + 1
    if on_line:
        yield start, end, on_line
