"""Compares lines. Unlike `difflib`, it finds a shortest diff, in a time that is known ahead."""

from itertools import groupby, takewhile
from operator import eq
from typing import Literal

MAX_PAIRS = 200_000_000  # Of lines, past the shared start and end. Each takes a bit of memory.
CONTEXT = 3

Sign = Literal["added", "removed", "kept", "gap"]
Line = tuple[Sign, str]


def compare(old: list[str], new: list[str]) -> list[Line] | None:
    """List every line of both with its sign, or return None if they are too long to compare."""
    start = _shared(old, new)
    end = _shared(old[start:][::-1], new[start:][::-1])
    before, after = old[start : len(old) - end], new[start : len(new) - end]
    if len(before) * len(after) > MAX_PAIRS:
        return None
    head, tail = signed("kept", old[:start]), signed("kept", old[len(old) - end :])
    return [*head, *_shortest(before, after), *tail]


def signed(sign: Sign, lines: list[str]) -> list[Line]:
    return [(sign, line) for line in lines]


def abridged(lines: list[Line]) -> list[Line]:
    """Leave out the unchanged lines that are far from any change."""
    runs = [list(run) for _, run in groupby(lines, lambda line: line[0] == "kept")]
    shown: list[Line] = []
    for number, run in enumerate(runs):
        head, tail = CONTEXT * (number > 0), CONTEXT * (number < len(runs) - 1)
        if run[0][0] == "kept" and (hidden := len(run) - head - tail) > CONTEXT:
            run[head : head + hidden] = [("gap", f"{hidden:,} unchanged lines")]
        shown += run
    return shown


def _shared(old: list[str], new: list[str]) -> int:
    """Count the lines that both start with."""
    return sum(takewhile(bool, map(eq, old, new)))


def _shortest(old: list[str], new: list[str]) -> list[Line]:
    """Diff by the longest common subsequence, with a row of its table in the bits of a number."""
    places = dict.fromkeys(new, 0)
    for index, line in enumerate(old):
        if line in places:
            places[line] |= 1 << index
    # Bit i of row j is set if old[i] adds nothing to what old[:i] has in common with new[:j].
    every = (1 << len(old)) - 1
    rows = [every]
    for line in new:
        matched = rows[-1] & places[line]
        rows.append(((rows[-1] + matched) | (rows[-1] - matched)) & every)
    backwards: list[Line] = []
    removed: list[Line] = []  # Held back, so that a change lists them before its added lines.
    i, j = len(old), len(new)
    while i and j:
        if old[i - 1] == new[j - 1]:
            i, j = i - 1, j - 1
            backwards += [*removed, ("kept", old[i])]
            removed = []
        elif rows[j] >> (i - 1) & 1:
            removed.append(("removed", old[i := i - 1]))
        else:
            backwards.append(("added", new[j := j - 1]))
    first = [*signed("removed", old[:i]), *removed[::-1], *signed("added", new[:j])]
    return first + backwards[::-1]
