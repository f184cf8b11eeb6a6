"""The geometry of a stacked bar chart over days, in percentages of its width and height."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta

MAX_BARS = 100
LABELS = 8
BAR_SHARE = 0.72  # A bar's width, as a share of its space.
WIDEST_BAR = 6


@dataclass
class Slice:
    series: int
    value: int
    y: float
    height: float


@dataclass
class Bar:
    first_day: date
    x: float
    slices: list[Slice]


@dataclass
class Chart:
    bars: list[Bar]
    bar_width: float
    days_a_bar: int
    label_every: int
    lines: list[tuple[float, int]]  # Each gridline's height, and its value.


def stacked(values: Mapping[tuple[date, int], int], first: date, last: date) -> Chart:
    """Lay out `values`, keyed by day and series. Over a long time, a bar is one or more weeks."""
    days = (last - first).days + 1
    days_a_bar = 1 if days <= MAX_BARS else 7 * math.ceil(days / MAX_BARS / 7)
    stacks = [Counter[int]() for _ in range(math.ceil(days / days_a_bar))]
    for (day, series), value in values.items():
        if first <= day <= last and value > 0:
            stacks[(day - first).days // days_a_bar][series] += value
    highest = max(stack.total() for stack in stacks) or 1
    step = _round_step(highest)
    top, room = step * math.ceil(highest / step), 100 / len(stacks)
    bars = [
        Bar(first + timedelta(n * days_a_bar), (n + 0.5) * room, _slices(stack, top))
        for n, stack in enumerate(stacks)
    ]
    lines = [(100 - 100 * value / top, value) for value in range(0, top + 1, step)]
    width = min(room * BAR_SHARE, WIDEST_BAR)
    return Chart(bars, width, days_a_bar, math.ceil(len(bars) / LABELS), lines)


def _slices(stack: Counter[int], top: int) -> list[Slice]:
    slices, y = [], 100.0
    for series, value in sorted(stack.items()):
        height = 100 * value / top
        y -= height
        slices.append(Slice(series, value, y, height))
    return slices


def _round_step(highest: int) -> int:
    """Choose a gridline step of 1, 2 or 5 times a power of ten, for at most five steps."""
    power: int = 10 ** max(len(str(highest)) - 2, 0)
    return next(power * n for n in (1, 2, 5, 10, 20) if power * n * 5 >= highest)
