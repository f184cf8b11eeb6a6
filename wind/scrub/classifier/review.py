"""Has the classifier check the rules' guesses, and judge the values that no rule explains."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby
from operator import itemgetter

from wind.scrub import edit
from wind.scrub.classifier import candidates, context, doubt, features, model
from wind.scrub.classifier.candidates import Span
from wind.scrub.rule import Cut, Finding
from wind.scrub.syntax import ALNUM, unescaped

Families = frozenset[bytes]

# In log-odds.
CUT = 0.2
CERTAIN = 2.2  # Below this, what may be an id goes where it was found, and nowhere else.

REPEATS = 32  # After so many equal verdicts in like surroundings, as in a log, the next is equal.
# In a flood of odd values, one is judged for so many bytes, and the rules have the others.
BYTES_FOR_EACH = 200
_MOST_IN_A_ROW = 200

_SURROUNDINGS = 80  # Bytes, up to a value's end.
_OUTLINE = bytes.maketrans(ALNUM + b"_+/-", b"a" * (len(ALNUM) + 4))


class Review:
    """The classifier at work on one text. `guessing` names the family of each rule to check."""

    def __init__(self, text: bytes, guessing: Mapping[int, bytes]) -> None:
        self._text, self._guessing = text, guessing
        self._streaks: dict[object, tuple[int, float]] = {}  # Each with its last score.

    def upheld(self, findings: list[Finding]) -> Iterator[Finding]:
        """Drop the guesses that the classifier rejects. A table's cells all stay if one does."""
        guesses = self._guesses(findings)
        verdicts: dict[Span, bool] = {}

        def stands(cut: Cut) -> bool:
            if (span := (cut.start, cut.end)) in guesses and span not in verdicts:
                least = doubt.least_score(self._text, cut)
                verdicts[span] = least is None or self._score(*span, guesses[span]) > least
            return verdicts.get(span, True)

        for _, same_reading in groupby(findings, itemgetter(0, 1)):
            group = list(same_reading)
            if any(stands(finding.cut) for finding in group):
                yield from group

    def cuts_among(self, tokens: list[Span], found: list[Cut]) -> Iterator[Cut]:
        """Cut the secrets among the odd tokens that nothing `found` touches."""
        text, taken = self._text, edit.merged(found) if tokens else []
        credit = BYTES_FOR_EACH * min(_MOST_IN_A_ROW, 16 + len(text) // BYTES_FOR_EACH)
        starts, paid_to = [cut.start for cut in taken], -credit
        for first, last in tokens:
            before = bisect_left(starts, last)
            if before and taken[before - 1].end > first:
                continue
            streak, score = self._streaks.get(self._likeness(last, frozenset()), (0, 0.0))
            if streak < REPEATS:
                if paid_to > first:
                    continue
                paid_to = max(paid_to, first - credit) + BYTES_FOR_EACH
            elif score <= CUT:
                continue
            for start, end in candidates.starting_at(text, first):
                if doubt.is_labelled_as_an_id(text, start):
                    continue
                if (score := self._score(start, end, frozenset(), last)) > CUT:
                    kind = features.kind(context.of(text, start, end))
                    doubtful = score < CERTAIN and doubt.may_be_an_id(text[start:end])
                    yield Cut(*candidates.widened(text, start, end), kind, doubtful=doubtful)

    def _guesses(self, findings: list[Finding]) -> dict[Span, Families]:
        """Return the cuts that only guesses made, each with the families of those rules."""
        families: defaultdict[Span, set[bytes]] = defaultdict(set)
        settled = set()
        for rule, trigger, cut in findings:
            if rule in self._guessing and doubt.is_in_sight(self._text, cut, trigger):
                families[cut.start, cut.end].add(self._guessing[rule])
            else:
                settled.add((cut.start, cut.end))
        return {span: frozenset(its) for span, its in families.items() if span not in settled}

    def _score(self, start: int, end: int, families: Families, token_end: int = 0) -> float:
        """Ask the model, unless it has long found secrets in like surroundings."""
        likeness = self._likeness(token_end or end, families)
        streak, last = self._streaks.get(likeness, (0, 0.0))
        if streak >= REPEATS and last > CUT:
            return last
        value = unescaped(self._text[start:end])
        score = model.score(value, context.of(self._text, start, end), families)
        self._streaks[likeness] = (streak * ((score > CUT) == (last > CUT)) + 1, score)
        return score

    def _likeness(self, at: int, families: Families) -> object:
        return self._text[max(0, at - _SURROUNDINGS) : at + 2].translate(_OUTLINE), families
