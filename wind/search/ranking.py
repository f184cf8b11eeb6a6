"""Chooses a search's hits: scores every candidate, reads the best, and drops the weak."""

from functools import cache
from typing import Protocol

from msgspec import Struct

from wind.model.messages import Item
from wind.search import english, snippets
from wind.search.candidates import Candidate, Matches
from wind.search.scoring import EXACT_BONUS, Scorer

# Beyond the hits asked for, how many are scored in context, and how many of those are read.
SCORED_FOR_A_WORD = 20
MOST_SCORED = 80
READ_FOR_A_TERM = 3
MOST_READ = 10
FOLLOWED = 3  # The best partial hits, whose neighbours may be hits by their context alone.

# Bonuses for what only a candidate's text tells.
CLOSE_BONUS = 0.1  # The words stand within a snippet's length.
ADJACENT_BONUS = 0.1  # They follow each other as in the query.
VERBATIM_BONUS = 1.0  # An exact hit also has the query's endings and punctuation.

# The scores below which the best hit is taken for chance: with one word, and with more.
CHANCE_ALONE = 0.18
CHANCE = 0.1
ENOUGH = 0.45  # A hit with this share of the query is no chance, whatever its score.
SHARE_OF_BEST = 0.15  # What any other hit must reach.
BESIDE_EXACT = 0.7  # How much of the query a hit must have, to be shown after an exact one.


class Source(Protocol):
    def texts(self, passages: list[int]) -> dict[int, list[Item]]: ...

    def beside(self, candidates: list[Candidate]) -> list[Candidate]:
        """List the passages of the turns before and after these that have none of the words."""


class Ranked(Struct):
    candidate: Candidate
    score: float
    items: list[Item]
    snippet: Item
    missing: list[str]
    coverage: float  # The share of the query's weight that it has.


def best(matches: Matches, source: Source, limit: int) -> list[Ranked]:
    """Return the best hits, one for a turn."""
    if not matches.candidates:
        return []
    scorer = Scorer(matches)
    scored = scorer.promising(limit + min(SCORED_FOR_A_WORD * len(matches.postings), MOST_SCORED))
    order = cache(lambda one: (scorer.score(one), one.id))
    scored.sort(key=order, reverse=True)
    if not _is_literal(matches) and not any(all(scorer.words_of(x)) for x in scored[:FOLLOWED]):
        # An answer often has none of its question's words, which the turn before it has.
        scored = sorted(scored + source.beside(scored[:FOLLOWED]), key=order, reverse=True)
    chosen = _one_a_turn([x for x in scored if not _repeats_a_turn(x, scored, matches)])
    chosen = chosen[: limit + min(READ_FOR_A_TERM * len(matches.phrase.spellings[0]), MOST_READ)]
    texts = source.texts([one.id for one in chosen])
    texts |= {one.id: [("prompt", one.label.text)] for one in chosen if one.label}
    ranked = [_read(one, texts[one.id], scorer, matches) for one in chosen if one.id in texts]
    ranked.sort(key=lambda one: one.score, reverse=True)
    return _worth_showing(ranked, matches)[:limit]


def _read(one: Candidate, items: list[Item], scorer: Scorer, matches: Matches) -> Ranked:
    words = [posting.word for posting in matches.postings]
    own = {n: words[n] for n in scorer.mentions(one)}
    is_exact = one.id in matches.exact
    phrase = matches.phrase.typed if is_exact else None
    said = {n for n in own if one.id in matches.postings[n].in_prose}
    if sum(scorer.weights[n] * (1 if n in said else -1) for n in own) > 0:
        own = {n: own[n] for n in said}  # The snippet will be prose, and tool text is slow to read.
    seen = snippets.survey(items, own, said, scorer.weights, phrase)
    score = scorer.score(one, seen.counts) + VERBATIM_BONUS * seen.is_verbatim
    score += CLOSE_BONUS * seen.close + ADJACENT_BONUS * seen.adjacent
    has = [is_exact or held for held in scorer.words_of(one)]
    missing = [word.typed for word, held in zip(words, has, strict=True) if not held]
    coverage = sum(weight for weight, held in zip(scorer.weights, has, strict=True) if held)
    return Ranked(one, round(score, 4), items, seen.snippet, missing, coverage)


def _repeats_a_turn(one: Candidate, others: list[Candidate], matches: Matches) -> bool:
    """Tell a label that finds nothing new: a turn that it is about says the same words."""
    if not (label := one.label):
        return False
    wanted = [posting.in_prose for posting in matches.postings if one.id in posting.in_prose]
    wanted += [matches.exact] if one.id in matches.exact else []
    return any(
        other.session == label.session
        and label.trace in (None, other.trace)
        and not other.label
        and all(other.id in ids for ids in wanted)
        for other in others
    )


def _one_a_turn(best_first: list[Candidate]) -> list[Candidate]:
    turns: dict[object, Candidate] = {}
    for one in best_first:
        turns.setdefault(one.place, one)
    return list(turns.values())


def _worth_showing(ranked: list[Ranked], matches: Matches) -> list[Ranked]:
    if not any(_beats_chance(one, len(matches.postings)) for one in ranked):
        return []
    if matches.exact and _is_literal(matches):
        return [one for one in ranked if one.coverage >= BESIDE_EXACT]
    floor = SHARE_OF_BEST * max((x.score for x in ranked if x.score < EXACT_BONUS), default=0)
    return [one for one in ranked if one.score >= floor or not one.missing]


def _is_literal(matches: Matches) -> bool:
    """Tell a name or an error from a question, whose exact match is only someone else asking."""
    typed, words = matches.phrase.typed, [posting.word for posting in matches.postings]
    if typed.endswith("?") or typed.split()[0] in english.STOP_WORDS:
        return False
    return len(words) <= 2 or any(word.is_compound for word in words)


def _beats_chance(one: Ranked, words: int) -> bool:
    is_alone = words - len(one.missing) == 1
    return one.coverage >= ENOUGH or one.score >= (CHANCE_ALONE if is_alone else CHANCE)
