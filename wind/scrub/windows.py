"""Splits blocks into windows of bounded size, each with enough context to see across its edges."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import xxhash

from wind.scrub.rule import Cut
from wind.scrub.syntax import Pattern
from wind.scrub.view import View

CONTEXT = 1 << 15  # More than the longest private key.
LEAST = 1 << 18
MOST = 5 << 18
_NEAR = 256
_REST_OF_VALUE = Pattern(rb"[\w+/=.~-]*+")


class Window(NamedTuple):
    data: bytes
    offset: int  # Of `data` in the block; negative where it begins in the block before.
    start: int  # The part of the block that this window answers for.
    end: int


def windowed(blocks: Iterable[bytes]) -> Iterator[tuple[bytes, Iterator[Window]]]:
    before = held = b""
    for block in _gathered(blocks):
        if held:
            yield held, _windows(before, held, block[:CONTEXT])
            before = (before + held[-CONTEXT:])[-CONTEXT:]
        held = block
        if len(held) > 4 * MOST:  # Holding it while the next is read could double peak memory.
            yield held, _windows(before, held, b"")
            before, held = held[-CONTEXT:], b""
        del block
    if held:
        yield held, _windows(before, held, b"")


def around(block: bytes, places: list[int]) -> Iterator[Window]:
    """Yield small windows that cover what is near the ordered `places`."""
    first = 0
    for index, at in enumerate(places):
        following = places[index + 1] if index + 1 < len(places) else None
        if following is None or following - at > 6 * _NEAR or following - places[first] > MOST:
            start, end = max(0, places[first] - _NEAR), min(len(block), at + _NEAR)
            offset = max(0, start - 2 * _NEAR)
            yield Window(block[offset : end + 2 * _NEAR], offset, start, end)
            first = index + 1


def owned(view: View, window: Window, cuts: list[Cut]) -> list[Cut]:
    """Keep the `cuts` of `view` that `window` answers for."""
    start, end = window.start - window.offset, window.end - window.offset
    if start <= 0 and end >= len(window.data):
        return cuts
    pairs = zip(cuts, view.all_in_source(cuts), strict=True)
    return [cut for cut, source in pairs if source.start < end and source.end > start]


def in_block(block: bytes, window: Window, cuts: list[Cut]) -> list[Cut]:
    """Move `cuts` from `window` to `block`. One that reaches the window's end goes on past it."""
    offset, size = window.offset, len(window.data)
    if not offset and size == len(block):
        return cuts
    moved = []
    for start, end, kind, secret, quote, _ in cuts:
        rest = _REST_OF_VALUE.match(block, end + offset) if end == size else None
        start, end = start + offset, rest.end() if rest else end + offset
        moved.append(Cut(max(start, 0), min(end, len(block)), kind, secret, quote))
    return moved


def identity(window: Window) -> tuple[int, ...]:
    """Return what a window has in common only with the same bytes in the same place."""
    return xxhash.xxh3_128_intdigest(window.data), window.offset, window.start, window.end


def _gathered(blocks: Iterable[bytes]) -> Iterator[bytes]:
    small = bytearray()
    for block in blocks:
        if len(block) < LEAST:
            small += block
        if small and max(len(small), len(block)) >= LEAST:
            yield bytes(small)
            small.clear()
        if len(block) >= LEAST:
            yield block
        del block
    if small:
        yield bytes(small)


def _windows(before: bytes, block: bytes, after: bytes) -> Iterator[Window]:
    before, after = before * _may_go_on(before, block), after * _may_go_on(block, after)
    if len(block) <= MOST and not before and not after:
        yield Window(block, 0, 0, len(block))
        return
    for start in range(0, len(block), MOST):
        end = min(start + MOST, len(block))
        head = block[start - CONTEXT : start] if start else before
        tail = (block[end : end + CONTEXT] + after)[:CONTEXT]
        data = b"".join([head, memoryview(block)[start:end], tail])
        yield Window(data, start - len(head), start, end)


def _may_go_on(first: bytes, second: bytes) -> bool:
    """Tell whether a secret could span two blocks. None runs from one JSON record into the next."""
    return not (first.endswith(b"}\n") and second.startswith(b'{"'))
