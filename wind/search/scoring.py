"""Scores a candidate by how much of the query it and its context cover, weighted by rarity.

A word's strength in a turn adds up its mentions there and, for less, those around it. As in BM25,
each further mention adds less than the last. A score is a share of the whole query's weight.
"""

import math
from collections import defaultdict
from functools import cache

from wind.search import english
from wind.search.candidates import Candidate, Matches, Posting

# What a word counts for, in mentions in the turn's own prose.
IN_NEIGHBOUR = {0: 0.6, -1: 0.35, 1: 0.25, -2: 0.12, 2: 0.1}  # 0 is a long turn's other passages.
IN_CONVERSATION = 0.3
IN_LABEL = 0.6
IN_DATE = 1.0
CONFIRMATION = 0.3  # Context mostly stands in for a word, and adds little where the turn has it.
HALF_STRENGTH = 1.0  # The mentions that earn half of a word's weight.
USUAL_PROSE = 800  # Characters. A mention in a longer text counts for less.
USUAL_TOOL_TEXT = 1500

COMPOUND_WEIGHT = 1.5  # An identifier or a path is typed with more care than a word.
LIGHT_WEIGHT = 0.4
COVERAGE_BONUS = 0.1
EXACT_BONUS = 2.0  # More than all else can add up to.
PRIOR_PASSAGES = 10  # In a store of a few turns, every word would seem common.


class Scorer:
    def __init__(self, matches: Matches) -> None:
        self._matches, self._postings = matches, matches.postings
        weights = [_weight(posting, matches.passages) for posting in matches.postings]
        self.weights = [weight / sum(weights) for weight in weights]

        self._mentions: dict[int, dict[int, float]] = {}
        self._traces: dict[int | None, list[Candidate]] = defaultdict(list)
        self._labels: dict[tuple[int, int | None], list[int]] = defaultdict(list)
        for one in matches.candidates.values():
            if one.label:
                self._labels[one.session, one.label.trace].append(one.id)
            elif one.trace:
                self._traces[one.trace].append(one)
        self._conversation = cache(lambda trace: _Conversation(self._traces[trace], self._postings))

    def promising(self, count: int) -> list[Candidate]:
        """List the best by their own words, which is quick, and the very best's neighbours."""
        said: dict[int, float] = dict.fromkeys(self._matches.candidates, 0.0)
        printed = said.copy()
        for posting, weight in zip(self._postings, self.weights, strict=True):
            for found in posting.in_prose:
                said[found] += weight
            for found in posting.anywhere - posting.in_prose:
                printed[found] += weight

        def own_score(one: Candidate) -> tuple[float, int]:
            score = EXACT_BONUS * (one.id in self._matches.exact)
            if prose := said[one.id]:
                score += prose * _strength(_in_prose(one, 1))
            if tools := printed[one.id]:
                score += tools * _strength(_in_tools(one, 1))
            return score + COVERAGE_BONUS * (prose + tools) ** 2, one.id

        chosen, turns = [], set[object]()
        for one in sorted(self._matches.candidates.values(), key=own_score, reverse=True):
            if len(turns) == count:
                break
            chosen.append(one)
            turns.add(one.place)  # A long turn's many passages must not crowd out other turns.
        around = [other for one in chosen[: count // 4] for other, _ in self._neighbours(one)]
        return list({one.id: one for one in chosen + around * (len(self.weights) > 1)}.values())

    def mentions(self, one: Candidate) -> dict[int, float]:
        """Say what one mention counts for, of each word that the candidate has, by its number."""
        if one.id not in self._mentions:
            prose, tools = _in_prose(one, 1), _in_tools(one, 1)
            self._mentions[one.id] = {
                n: prose if one.id in posting.in_prose else tools
                for n, posting in enumerate(self._postings)
                if one.id in posting.anywhere
            }
        return self._mentions[one.id]

    def score(self, one: Candidate, counts: dict[int, int] | None = None) -> float:
        """Score a candidate that has its words `counts` times. Unless it was read, that is once."""
        own = self.mentions(one) | {
            n: (_in_prose if one.id in self._postings[n].in_prose else _in_tools)(one, count)
            for n, count in (counts or {}).items()
        }
        score = EXACT_BONUS * (one.id in self._matches.exact)
        for n, around in enumerate(self._context(one)):
            lesser, greater = sorted((own.get(n, 0), min(around, 1)))
            score += self.weights[n] * _strength(greater + CONFIRMATION * lesser)
        return score + COVERAGE_BONUS * sum(self.weights[n] for n in own) ** 2

    def words_of(self, one: Candidate) -> list[bool]:
        """Tell for each word whether the candidate's turn, title, notes or date has it."""
        same_turn = self._conversation(one.trace).turns.get(one.turn, [])
        ids = [one.id, *self._labels_of(one), *(other.id for other in same_turn)]
        date = english.date_words(one.time) if one.time else ()
        return [x.word.typed in date or not x.anywhere.isdisjoint(ids) for x in self._postings]

    def _context(self, one: Candidate) -> list[float]:
        """Count each word's mentions around a candidate."""
        around = self._conversation(one.trace).mentions.copy()
        for other, share in self._neighbours(one):
            for n, mentions in self.mentions(other).items():
                around[n] += share * mentions
        labels, date = self._labels_of(one), english.date_words(one.time) if one.time else ()
        for n, posting in enumerate(self._postings if labels or date else ()):
            around[n] += IN_LABEL * (not posting.anywhere.isdisjoint(labels))
            around[n] += IN_DATE * (posting.word.typed in date)
        return around

    def _neighbours(self, one: Candidate) -> list[tuple[Candidate, float]]:
        """List the nearby passages with their shares, which a long turn's passages divide."""
        turns = self._conversation(one.trace).turns
        return [
            (other, share / len(others))
            for distance, share in IN_NEIGHBOUR.items()
            if (others := turns.get((one.turn or 0) + distance))
            for other in others[:8]
            if other is not one
        ]

    def _labels_of(self, one: Candidate) -> list[int]:
        about = ((one.session, None), (one.session, one.trace))
        return [x for key in about for x in self._labels.get(key, ()) if x != one.id]


class _Conversation:
    """One trace's candidates by turn, and what its prose as a whole says of each word."""

    def __init__(self, candidates: list[Candidate], postings: list[Posting]) -> None:
        self.turns: dict[int | None, list[Candidate]] = {}
        for one in candidates:
            self.turns.setdefault(one.turn, []).append(one)
        ids = {one.id for one in candidates}
        length = max((one.turn or 0 for one in candidates), default=0)  # As far as is known.
        said = (len(ids & posting.in_prose) for posting in postings)
        self.mentions = [IN_CONVERSATION * n / (n + 0.5 + length / 20) for n in said]


def _weight(posting: Posting, passages: int) -> float:
    """Weigh a word by its rarity. One that is found nowhere is as rare as one found once."""
    found = max((len(posting.anywhere) + len(posting.in_prose)) / 2, 1)  # Tool text counts half.
    rarity = math.log(1 + (passages + PRIOR_PASSAGES - found + 0.5) / (found + 0.5))
    if posting.word.is_compound:
        return rarity * COMPOUND_WEIGHT
    return rarity * (LIGHT_WEIGHT if english.is_light(posting.word.typed) else 1)


def _in_prose(one: Candidate, count: int) -> float:
    if one.label:  # Beside a turn's prose, any label would seem brief and to the point.
        return 1
    return 0.15 + count / (0.4 + 0.6 * one.prose_length / USUAL_PROSE)


def _in_tools(one: Candidate, count: int) -> float:
    """Count mentions in commands and output, which never add up to one in usual prose."""
    return 0.05 + 0.45 * count / (count + one.tool_length / USUAL_TOOL_TEXT)


def _strength(mentions: float) -> float:
    return mentions / (mentions + HALF_STRENGTH)
