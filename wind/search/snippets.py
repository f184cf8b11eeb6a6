"""Finds a query's words in a passage's text: how often, how close, and where they show best."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Container, Iterator
from functools import cached_property
from itertools import accumulate, islice, pairwise

from msgspec import Struct

from wind.model.messages import PROSE, Item, Kind
from wind.search import english, terms
from wind.search.terms import Word

LENGTH = 280
LEAD = 70
PLACES_TRIED = 20  # For each word.
ADJACENT_GAP = 8  # Room for an ending and a stop word.

_ORDER: tuple[Kind, ...] = ("prompt", "answer", "command", "output")


class Survey(Struct):
    counts: dict[int, int]  # How often each word occurs, by its number in the query.
    close: float  # The weight of the words in the snippet, if there are several.
    adjacent: float  # The share of the query's pairs of words that are side by side.
    is_verbatim: bool
    snippet: Item


def survey(
    items: list[Item],
    words: dict[int, Word],
    said: Container[int],
    weights: list[float],
    phrase: str | None,
) -> Survey:
    """Look for `words`, in prose those that are `said`, and for a `phrase` in lower case."""
    items = sorted(items, key=lambda item: _ORDER.index(item[0]))
    starts = [0, *accumulate(len(body) + LENGTH for _, body in items)]
    in_prose = sum(kind in PROSE for kind, _ in items)
    prose, tools = _Text(items[:in_prose], 0), _Text(items[in_prose:], starts[in_prose])

    found = {n: (prose if n in said else tools).places(word) for n, word in words.items()}
    places = sorted((at, n) for n, its in found.items() for at in its)
    place, close = _densest(places, weights)
    exact = (at for text in (prose, tools) if phrase for at in text.find(phrase, whole=True))
    verbatim = next(exact, None)
    place = place if verbatim is None else verbatim
    pairs = {
        n
        for (at, n), (then, following) in pairwise(places)
        if following == n + 1 and then - at <= len(words[n].typed) + ADJACENT_GAP
    }
    item = bisect(starts, place) - 1
    return Survey(
        counts={n: len(its) or 1 for n, its in found.items()},
        close=close,
        adjacent=len(pairs) / max(len(weights) - 1, 1),
        is_verbatim=verbatim is not None,
        snippet=(items[item][0], excerpt(items[item][1], place - starts[item])),
    )


class _Text:
    """Items as one text, which starts at `offset`. It is put together only if it is searched."""

    def __init__(self, items: list[Item], offset: int) -> None:
        self._items, self._offset = items, offset

    @cached_property
    def _forms(self) -> tuple[str, str]:
        text = (" " * LENGTH).join(body for _, body in self._items)  # No snippet spans two items.
        return text, terms.unaccented(text).lower()

    def places(self, word: Word) -> set[int]:
        """Find a word by the first of its forms that is there, down to a rough stem."""
        last = [term.lower() for term in word.spellings[-1]]
        if word.is_compound:
            joined = [between.join(last) for between in (" ", "_", "", "-")]
            attempts = [[word.typed], joined, [max(last, key=len)]]
        else:
            attempts = [[english.root(run[0].lower()) for run in word.spellings]]
        for needles in [*attempts, [attempts[-1][0][:4]]]:
            if found := {at for x in needles for at in islice(self.find(x), PLACES_TRIED)}:
                return found
        return set()

    def find(self, needle: str, *, whole: bool = False) -> Iterator[int]:
        """Yield where `needle` starts a word or a camelCase part, and if `whole` also ends one."""
        (text, lower), needle, at = self._forms, terms.unaccented(needle), -1
        for _ in range(PLACES_TRIED * 20):
            if (at := lower.find(needle, at + 1)) < 0:
                return
            if _is_boundary(text, at) and (not whole or _is_boundary(text, at + len(needle))):
                yield self._offset + at


def _is_boundary(text: str, at: int) -> bool:
    pair = text[at - 1 : at + 1] if at else ""
    return not (pair[1:] and pair.isascii() and pair.isalnum()) or pair[1].isupper()


def _densest(places: list[tuple[int, int]], weights: list[float]) -> tuple[int, float]:
    """Find the first stretch with the greatest weight of words. Give its weight if it has two."""
    best, place, several, end = 0.0, 0, False, 0
    inside: Counter[int] = Counter()
    for at, first in places:
        while end < len(places) and places[end][0] - at < LENGTH - LEAD:
            inside[places[end][1]] += 1
            end += 1
        if (weight := sum(weights[n] for n in inside)) > best + 1e-9:
            best, place, several = weight, at, len(inside) > 1
        inside[first] -= 1
        if not inside[first]:
            del inside[first]
    return place, best * several


def excerpt(text: str, place: int) -> str:
    start = max(min(place - LEAD, len(text) - LENGTH), 0)
    end = start + LENGTH
    body = text[start:end]
    if start:  # Begin and end on whole words, where there are words.
        body = "…" + re.sub(r"^\S{0,20}\s", "", body) if place - start > 20 else "…" + body
    if end < len(text):
        body = re.sub(r"\s\S{0,20}$", "", body) + "…"
    return " ".join(body.split())
