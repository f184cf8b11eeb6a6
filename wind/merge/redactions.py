"""Combines two copies of a text that were scrubbed with different secrets known."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import zip_longest

from msgspec import Struct

MARKER_START = b"[REDACTED:"
_ONE_MARKER = rb"\[REDACTED:[a-z0-9-]{1,40}\]"
_MARKER = re.compile(rb"%s(?:%s)*" % (_ONE_MARKER, _ONE_MARKER))  # `+` would be far slower.
_QUOTE = re.compile(rb'\\*"')
_NUMBER = re.compile(rb"-?\d[\d.eE+-]*")
_REST_OF_STRING = re.compile(rb'[^"\\\n]*(?:\\.[^"\\\n]*)*')
_REST_OF_LINE = re.compile(rb"[^\n]*")
_USUAL_SECRET = 256
_LONGEST_SECRET = 1 << 16
_MOST_DEAD_ENDS = 20_000

Secrets = dict[bytes, bytes]  # Each value, and the marker that stands for it.


class Mismatch(Exception):
    """The two are not copies of one text."""


class _Copy:
    def __init__(self, text: bytes, *, is_json: bool) -> None:
        self.text = text
        self._rest = _REST_OF_STRING if is_json else _REST_OF_LINE
        self.markers = dict(marker.span() for marker in _MARKER.finditer(text))
        self._starts = [*self.markers, len(text)]

    def plain_length(self, at: int) -> int:
        """Count the bytes from `at` to the next marker, or to the end."""
        return self._starts[bisect_left(self._starts, at)] - at

    def secret_ends(self, at: int, following: bytes) -> Iterator[int]:
        """Yield where a secret could end that begins `at`, and has the byte `following` next."""
        searched = at
        for length in (_USUAL_SECRET, _LONGEST_SECRET):  # Finding the value's end is slow.
            rest = self._rest.match(self.text, at, at + length)
            end, limit = searched, rest.end() if rest else at
            while following and (end := self.text.find(following, end + 1, limit + 1)) > 0:
                before = bisect_left(self._starts, end) - 1
                if before < 0 or self.markers[self._starts[before]] <= end:
                    yield end
            searched = limit
        if limit == len(self.text) or not following:  # One of the two lines is unfinished.
            yield limit


class _Step(Struct):
    """A stretch that both copies have, then a marker that one or both have."""

    shared: memoryview
    marker: bytes
    to: tuple[int, int]
    bare_in: int = 0  # Which copy has `secret` in the marker's place.
    secret: bytes = b""


def combine(
    preferred: Iterable[bytes],
    other: Iterable[bytes],
    exposed: tuple[Secrets, Secrets],
    *,
    is_json: bool,
) -> Iterator[bytes]:
    """Yield the longer copy's lines, less every secret that either copy has cut, or raise Mismatch.

    Lines have their newlines. At the end, `exposed` gains the secrets that each copy had left in.
    """
    found: tuple[Secrets, Secrets] = ({}, {})
    for first, second in zip_longest(preferred, other, fillvalue=b""):
        if first == second or not (first and second):
            yield first or second
            continue
        steps = _align((_Copy(first, is_json=is_json), _Copy(second, is_json=is_json)))
        for step in steps:
            if step.secret:
                found[step.bare_in][step.secret] = step.marker
        yield b"".join(piece for step in steps for piece in (step.shared, step.marker))
    for known, more in zip(exposed, found, strict=True):
        known |= more


def better(text: str, other: str) -> str:
    """Cut from `text` what `other` has cut, if that is a copy of it."""
    try:
        combined = combine([f"{text}\n".encode()], [f"{other}\n".encode()], ({}, {}), is_json=False)
        return b"".join(combined).decode(errors="replace")[:-1]
    except Mismatch:
        return text


def without(secrets: Secrets, blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Cut those `secrets` that could not stand in the blocks by chance."""
    chosen = sorted(filter(_is_safe_to_cut, secrets), key=len, reverse=True)
    for block in blocks:
        for secret in chosen:
            block = block.replace(secret, secrets[secret])
        yield block


def _is_safe_to_cut(secret: bytes) -> bool:
    from wind.scrub.values import is_distinctive  # Few merges need it.

    could_break_json = _NUMBER.fullmatch(secret) or not _REST_OF_STRING.fullmatch(secret)
    return is_distinctive(secret) and not (could_break_json or MARKER_START in secret)


def _align(copies: tuple[_Copy, _Copy]) -> list[_Step]:
    """Search depth first for steps that reach the end of both, trying the shortest secret first."""
    goal = (len(copies[0].text), len(copies[1].text))
    path: list[_Step] = []
    choices = [_steps(copies, (0, 0))]
    dead_ends: set[tuple[int, int]] = set()
    while len(dead_ends) < _MOST_DEAD_ENDS:
        if step := next((one for one in choices[-1] if one.to not in dead_ends), None):
            path.append(step)
            if step.to == goal:
                return path
            choices.append(_steps(copies, step.to))
        elif path:
            dead_ends.add(path.pop().to)
            choices.pop()
        else:
            break
    raise Mismatch


def _steps(copies: tuple[_Copy, _Copy], start: tuple[int, int]) -> Iterator[_Step]:
    first, second = copies
    length = min(first.plain_length(start[0]), second.plain_length(start[1]))
    shared = memoryview(first.text)[start[0] : start[0] + length]
    at = (start[0] + length, start[1] + length)
    if not second.text.startswith(shared, start[1]):
        yield from _number_steps(copies, start)
    elif at[0] == len(first.text) or at[1] == len(second.text):
        rest = first.text[at[0] :] or second.text[at[1] :]
        yield _Step(shared, rest, (len(first.text), len(second.text)))
    else:
        yield from _marker_steps(copies, shared, at)


def _marker_steps(
    copies: tuple[_Copy, _Copy], shared: memoryview, at: tuple[int, int]
) -> Iterator[_Step]:
    ends = [copy.markers.get(place) for copy, place in zip(copies, at, strict=True)]
    if ends[0] and ends[1]:
        yield _Step(shared, copies[0].text[at[0] : ends[0]], (ends[0], ends[1]))
    for cut, bare in ((0, 1), (1, 0)):
        if after := ends[cut]:
            marker, following = (
                copies[cut].text[at[cut] : after],
                copies[cut].text[after : after + 1],
            )
            for end in copies[bare].secret_ends(at[bare], following):
                to = (after, end) if bare else (end, after)
                yield _Step(shared, marker, to, bare, copies[bare].text[at[bare] : end])


def _number_steps(copies: tuple[_Copy, _Copy], start: tuple[int, int]) -> Iterator[_Step]:
    """Match a JSON number with its marker, which has quotes that the number lacks."""
    for cut, bare in ((0, 1), (1, 0)):
        text, at = copies[cut].text, start[cut] + copies[cut].plain_length(start[cut])
        after = copies[cut].markers.get(at)
        if not (after and (quote := _QUOTE.match(text, after))):
            continue
        opening = max(at - len(quote[0]), start[cut])
        shared = memoryview(text)[start[cut] : opening]
        fits = text[opening:at] == quote[0] and copies[bare].text.startswith(shared, start[bare])
        if fits and (number := _NUMBER.match(copies[bare].text, start[bare] + len(shared))):
            to = (quote.end(), number.end()) if bare else (number.end(), quote.end())
            yield _Step(shared, text[opening : quote.end()], to)
