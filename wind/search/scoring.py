"""Scores a candidate by how much of the query it and its context cover, weighted by rarity.

A word's strength in a turn adds up its mentions there and, for less, those around it. As in BM25,
each further mention adds less than the last. A score is a share of the whole query's weight.
"""

import heapq
import math
from collections import Counter, defaultdict

from wind.search import english
from wind.search.candidates import Candidate, Matches, Posting

# What a word counts for, in mentions in the turn's own prose.
IN_NEIGHBOUR = {0: 0.6, -1: 0.35, 1: 0.25, -2: 0.12, 2: 0.1}  # 0 is a long turn's other passages.
IN_CONVERSATION = 0.3
IN_LABEL = 0.7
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

        self._turns: dict[tuple[int, int], list[Candidate]] = defaultdict(list)
        self._length: dict[int, int] = defaultdict(int)  # Each trace's turns, as far as is known.
        self._labels: dict[tuple[int, int | None], list[int]] = defaultdict(list)
        for one in matches.candidates.values():
            if one.label:
                self._labels[one.session, one.label.trace].append(one.id)
            elif one.trace and one.turn:
                self._turns[one.trace, one.turn].append(one)
                self._length[one.trace] = max(self._length[one.trace], one.turn)
        self._said = [
            Counter(matches.candidates[x].trace for x in posting.in_prose if x > 0)
            for posting in matches.postings
        ]

    def promising(self, count: int) -> list[Candidate]:
        """List the best by their own words alone, which is quick, and their neighbours."""
        prose: dict[int, float] = defaultdict(float)
        tools: dict[int, float] = defaultdict(float)
        for posting, weight in zip(self._postings, self.weights, strict=True):
            for found in posting.in_prose:
                prose[found] += weight
            for found in posting.anywhere - posting.in_prose:
                tools[found] += weight

        def own_score(one: Candidate) -> tuple[float, int]:
            said, printed = prose.get(one.id, 0), tools.get(one.id, 0)
            score = self._bonus(one, said + printed)
            if said:
                score += said * _strength(_in_prose(one, 1))
            if printed:
                score += printed * _strength(_in_tools(one, 1))
            return score, one.id

        best = heapq.nlargest(count, self._matches.candidates.values(), key=own_score)
        around = (other for one in best for other, _ in self._neighbours(one))
        return list({one.id: one for one in [*best, *around]}.values())

    def score(self, one: Candidate, counts: list[int] | None = None) -> float:
        """Score a candidate that has each word `counts` times. Unless it was read, that is once."""
        neighbours, labels = self._neighbours(one), self._labels_of(one)
        date = english.date_words(one.time) if one.time else ()
        turns = self._length.get(one.trace or 0, 0)
        score = covered = 0.0
        for n, (posting, weight) in enumerate(zip(self._postings, self.weights, strict=True)):
            own = _mentions(one, posting, max(counts[n], 1) if counts else 1)
            covered += weight * bool(own)
            around = IN_LABEL * (not posting.anywhere.isdisjoint(labels))
            around += IN_DATE * (posting.word.typed in date)
            for other, share in neighbours:
                if other.id in posting.anywhere:
                    around += share * _mentions(other, posting, 1)
            if one.trace and (said := self._said[n][one.trace] - (one.id in posting.in_prose)) > 0:
                around += IN_CONVERSATION * said / (said + 0.5 + turns / 20)
            lesser, greater = sorted((own, min(around, 1)))
            score += weight * _strength(greater + CONFIRMATION * lesser)
        return score + self._bonus(one, covered)

    def words_of(self, one: Candidate) -> list[bool]:
        """Tell for each word whether the candidate's turn has it, or its title or a note does."""
        same_turn = self._turns.get((one.trace or 0, one.turn or 0), [])
        ids = [one.id, *self._labels_of(one), *(other.id for other in same_turn)]
        return [not posting.anywhere.isdisjoint(ids) for posting in self._postings]

    def _bonus(self, one: Candidate, covered: float) -> float:
        return COVERAGE_BONUS * covered * covered + EXACT_BONUS * (one.id in self._matches.exact)

    def _neighbours(self, one: Candidate) -> list[tuple[Candidate, float]]:
        """List the nearby passages with their shares, which a long turn's passages divide."""
        if not (one.trace and one.turn):
            return []
        return [
            (other, share / len(others))
            for distance, share in IN_NEIGHBOUR.items()
            if (others := self._turns.get((one.trace, one.turn + distance)))
            for other in others[:8]
            if other is not one
        ]

    def _labels_of(self, one: Candidate) -> list[int]:
        about = ((one.session, None), (one.session, one.trace))
        return [x for key in about for x in self._labels.get(key, ()) if x != one.id]


def _weight(posting: Posting, passages: int) -> float:
    """Weigh a word by its rarity. One that is found nowhere is as rare as one found once."""
    found = max((len(posting.anywhere) + len(posting.in_prose)) / 2, 1)  # Tool text counts half.
    rarity = math.log(1 + (passages + PRIOR_PASSAGES - found + 0.5) / (found + 0.5))
    if posting.word.is_compound:
        return rarity * COMPOUND_WEIGHT
    return rarity * (LIGHT_WEIGHT if english.is_light(posting.word.typed) else 1)


def _mentions(one: Candidate, posting: Posting, count: int) -> float:
    if one.id in posting.in_prose:
        return _in_prose(one, count)
    return _in_tools(one, count) if one.id in posting.anywhere else 0


def _in_prose(one: Candidate, count: int) -> float:
    if one.label:  # Beside a turn's prose, any label would seem brief and to the point.
        return 1
    return 0.15 + count / (0.4 + 0.6 * one.prose_length / USUAL_PROSE)


def _in_tools(one: Candidate, count: int) -> float:
    """Count mentions in commands and output, which never add up to one in usual prose."""
    return 0.05 + 0.45 * count / (count + one.tool_length / USUAL_TOOL_TEXT)


def _strength(mentions: float) -> float:
    return mentions / (mentions + HALF_STRENGTH)
