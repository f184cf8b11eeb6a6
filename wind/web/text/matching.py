"""Finds the words of a search in a text, and marks them in its HTML."""

import html
import re
from itertools import islice
from typing import NamedTuple

from markupsafe import Markup, escape

from wind.search import english, terms

NEAR = 200  # Characters on either side of a word, within which the others count as beside it.
PLACES_TRIED = 200
MAX_MARKS = 500

_TAG = re.compile("(<[^>]*>)")
_WORD_START = "(?:(?<![A-Za-z0-9])|(?-i:(?=[A-Z])))"
_WORD_END = "(?-i:(?![a-z])(?<![A-Z](?=[A-Z])))"
_BETWEEN_TERMS = r"[\W_]{0,8}"


class Score(NamedTuple):
    near: int = 0  # How many of the words stand together.
    is_phrase: bool = False


class Spot(NamedTuple):
    score: Score = Score()
    at: int = 0


class Words:
    """A query's words in their other forms too, since search matches by stem."""

    def __init__(self, query: str, *, rough: bool = False) -> None:
        """If `rough`, match any word that starts alike, as search may when it finds no better."""
        words = terms.words(query)
        parts = (
            part for word in words for part in terms.parts(word)
        )  # Search may settle for them.
        words = [*words, *parts][: terms.MAX_WORDS]
        patterns = ["|".join(map(_start if rough else _pattern, word.spellings)) for word in words]
        self._each = [re.compile(pattern, re.IGNORECASE) for pattern in patterns]
        self._any = re.compile("|".join(patterns) or "(?!)", re.IGNORECASE)
        typed = _BETWEEN_TERMS.join(map(re.escape, terms.TOKEN.findall(terms.unaccented(query))))
        self._phrase = re.compile(f"{_WORD_START}{typed}(?![a-z0-9])", re.IGNORECASE)
        self.perfect = Score(len(words), True)

    def __bool__(self) -> bool:
        return bool(self._each)

    def best(self, text: str) -> Spot:
        """Find where most of the words stand together."""
        text = terms.unaccented(text)
        places = [[x.start() for x in islice(p.finditer(text), PLACES_TRIED)] for p in self._each]
        if not any(places):
            return Spot()
        if phrase := self._phrase.search(text):
            return Spot(self.perfect, phrase.start())
        present = [pattern for pattern, found in zip(self._each, places, strict=True) if found]

        def near(at: int) -> int:
            return sum(bool(one.search(text, max(at - NEAR, 0), at + NEAR)) for one in present)

        rarest = min((found for found in places if found), key=len)
        at = max(rarest, key=near)
        return Spot(Score(near(at)), at)

    def in_html(self, markup: str) -> Spot:
        return self.best("".join(map(html.unescape, _TAG.split(markup)[::2])))

    def mark(self, markup: str, anchor: int | None = None) -> Markup:
        """Mark the words in wind's own HTML. The first from `anchor` on gets the id `match`."""
        pieces = _TAG.split(markup)
        texts = list(map(html.unescape, pieces[::2]))
        found = self._any.finditer(
            terms.unaccented("".join(texts)), max((anchor or 0) - 10 * NEAR, 0)
        )
        spans = [one.span() for one in islice(found, MAX_MARKS)][::-1]
        start = 0
        for number, text in enumerate(texts):
            end, done, marked = start + len(text), 0, []
            while spans and spans[-1][0] < end and text:  # A word can run over several elements.
                low, high = max(spans[-1][0] - start, 0), spans[-1][1] - start
                opening = "<mark>"
                if anchor is not None and spans[-1][1] > anchor:
                    opening, anchor = '<mark id="match" tabindex="-1">', None
                marked += [escape(text[done:low]), opening, escape(text[low:high]), "</mark>"]
                done = high
                if high > len(text):
                    break
                spans.pop()
            pieces[2 * number], start = "".join([*marked, escape(text[done:])]), end
        return Markup("".join(pieces))


def _pattern(run: list[str]) -> str:
    """Match a run of terms, such as the parts of an identifier, with the last in any form."""
    *first, last = (terms.unaccented(term).lower() for term in run)
    stem = english.root(last)
    endings = "[a-z]{0,8}" if len(stem) > 3 else f"(?:[a-z]?(?:ing|ed|e?s)|[ey])?{_WORD_END}"
    forms = [
        *map(re.escape, first),
        re.escape(stem) + endings if last.isalpha() else re.escape(last),
    ]
    return (_WORD_START if forms[0].isascii() else "") + _BETWEEN_TERMS.join(forms)


def _start(run: list[str]) -> str:
    stem = max(terms.stems(" ".join(run)), key=len, default=run[0])
    return f"{_WORD_START}{re.escape(stem[:4])}[a-z]{{0,20}}"
