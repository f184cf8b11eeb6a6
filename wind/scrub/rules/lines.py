"""Reads whole lines as plain text, for rules that look at more than a name and its value."""

import re
from collections.abc import Iterable, Iterator

from wind.scrub.rule import Cut
from wind.scrub.syntax import GUTTER, Pattern, quote_depth
from wind.scrub.view import View

_LONGEST = 1200
# A line break, a quote, or the comma between two lines of a patch that is kept as a JSON array.
_EDGE = Pattern(
    rb'(?=[\r\n\\"])'  # Only to pass over other characters quickly.
    rb'(?:\r?\n|(?<!\\)(\\*+)(?:(?<=\\)(?:r\\++)?(n)|"(,\s{0,40}+\\*+"(?=[-+ ]))?))'
)
_ESCAPE = Pattern(rb'\\++(?:u([0-9a-fA-F]{4})|(["t]))')
_GUTTER = Pattern(rb"(?:%s)?(?:[-+](?![-+]{2}))?" % GUTTER)


class Line:
    """One line without JSON's escapes, and without what a viewer put before it."""

    def __init__(self, data: bytes, start: int, end: int, depth: int, *, gutter: bool) -> None:
        margin = _GUTTER.match(data, start, end) if gutter else None
        self.data, self.start, self.end = data, margin.end() if margin else start, end
        self._has_gutter, self._depth = self.start > start, depth
        source = data[self.start : end]
        self._view = View(source, map(_plain, _ESCAPE.compiled.finditer(source)))
        self.text = self._view.text

    def in_source(self, cuts: Iterable[Cut]) -> Iterator[Cut]:
        for cut in map(self._view.in_source, cuts):
            yield cut.moved(self.start + cut.start, self.start + cut.end)

    def following(self) -> Iterator["Line"]:
        """Yield the lines below, up to the end of the string that holds them."""
        data, end = self.data, self.end
        while (edge := _EDGE.match(data, end)) and (edge[1] is None or edge[2] or edge[3]):
            end = _end(data, edge.end(), self._depth)
            yield Line(data, edge.end(), end, self._depth, gutter=self._has_gutter)


def line_at(data: bytes, at: int) -> Line:
    """Find the line that holds offset `at`. Its break tells how deep in JSON strings it lies."""
    edges = _EDGE.compiled.finditer(data, at, at + _LONGEST)
    depth = next((found for edge in edges if (found := _break_depth(edge)) is not None), 0)
    start = max(0, at - _LONGEST // 3)
    for edge in _EDGE.compiled.finditer(data, start, at + 1):
        if edge.end() <= at and _ends_line(edge, depth):
            start = edge.end()
    return Line(data, start, _end(data, at, depth), depth, gutter=True)


def _end(data: bytes, at: int, depth: int) -> int:
    edges = _EDGE.compiled.finditer(data, at, limit := min(len(data), at + _LONGEST))
    return next((edge.start() for edge in edges if _ends_line(edge, depth)), limit)


def _break_depth(edge: re.Match[bytes]) -> int | None:
    if edge[1] is None:
        return 0
    if edge[2]:
        return (len(edge[1]) & -len(edge[1])).bit_length()
    return quote_depth(len(edge[1])) + 1 if edge[3] else None


def _ends_line(edge: re.Match[bytes], depth: int) -> bool:
    return edge[1] is None or bool(edge[2]) or quote_depth(len(edge[1])) < depth


def _plain(escape: re.Match[bytes]) -> tuple[int, int, bytes]:
    if escape[1]:
        return *escape.span(), chr(int(escape[1], 16)).encode(errors="replace")
    return *escape.span(), escape[2].replace(b"t", b"\t")
