"""Picks the few lines of a passage that show best why it was found."""

import re
from itertools import islice

from wind.model.messages import Item, Kind
from wind.search.terms import Word

LENGTH = 280
LEAD = 70
PLACES_TRIED = 12  # For each word in each item.

_PREFERENCE: dict[Kind, int] = {"prompt": 3, "answer": 2, "command": 1, "output": 0}


def best(items: list[Item], words: list[Word]) -> Item:
    whole = " ".join(word.typed for word in words)
    needles = [_needles(word) for word in words]
    top, choice, place = (-1, False, 0), items[0], 0
    for kind, text in items:
        lower = text.lower()
        present = [next((one for one in tried if one in lower), None) for tried in needles]
        found = [needle for needle in present if needle]
        if (len(found), whole in lower, _PREFERENCE[kind]) <= top:
            continue
        for needle in dict.fromkeys([whole, *found]):
            for match in islice(re.finditer(re.escape(needle), lower), PLACES_TRIED):
                start = max(match.start() - LEAD, 0)
                window = lower[start : start + LENGTH]
                score = (sum(one in window for one in found), whole in window, _PREFERENCE[kind])
                if score > top:
                    top, choice, place = score, (kind, text), match.start()
    return choice[0], excerpt(choice[1], place)


def _needles(word: Word) -> list[str]:
    """List a word's forms, from as typed down to a rough stem, since the index matches stems."""
    longest = max((term.lower() for term in word.spellings[-1]), key=len)
    stem = re.sub(r"(?<=...)(ations?|ing|ies|ied|ed|es|ly|[sye])$", "", longest)
    return [word.typed, longest, stem, stem[: max(4, len(stem) - 2)]]


def excerpt(text: str, place: int) -> str:
    start = max(min(place - LEAD, len(text) - LENGTH), 0)
    end = start + LENGTH
    body = text[start:end]
    if start:  # Begin and end on whole words, where there are words.
        body = "…" + re.sub(r"^\S{0,20}\s", "", body) if place - start > 20 else "…" + body
    if end < len(text):
        body = re.sub(r"\s\S{0,20}$", "", body) + "…"
    return " ".join(body.split())
