"""Has the classifier check the rules' guesses, and judge the values that no rule explains."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby
from operator import itemgetter

from wind.scrub import edit, names
from wind.scrub.classifier import candidates, context, features, model, shapes
from wind.scrub.classifier.candidates import LONGEST, Span
from wind.scrub.names import Strength
from wind.scrub.rule import Cut, Finding
from wind.scrub.syntax import ALNUM, BREAK, Pattern, unescaped
from wind.scrub.values import has_noise, is_random

Families = frozenset[bytes]

# In log-odds.
UPHELD = 0.0
UPHELD_IF_WORDY = -1.0  # The cases have fewer ways of choosing a password than people do.
CUT = 0.2
CERTAIN = 3.0  # Below this, a value goes where it was found, and not wherever else it appears.

REPEATS = 32  # After so many equal verdicts in like surroundings, as in a log, the next is equal.
_LINES_IN_SIGHT = 4
_SURROUNDINGS = 80  # Bytes, up to a value's end.
_OUTLINE = bytes.maketrans(ALNUM + b"_+/-", b"a" * (len(ALNUM) + 4))
_BREAK = Pattern(BREAK)
_SHORT_ID = Pattern(rb"[0-9a-f]{8}|[0-9A-F]{8,16}")
_ASSIGNED = Pattern(
    rb"""(?<![\w.-])(?:(--[\w-]{1,80}+) |((?:[A-Za-z]{3,10}+ (?=[Kk]ey|[Tt]oken))?[\w.-]{1,80}+)"""
    rb"""(?: \([\w ,]{1,40}+\))?[\\"'\]]*+ {0,40}+(?:[:=]|:=|=>)) *+[\\"']*+\Z"""
)
# Another sort of token may be a design token, or a parser's.
_CREDENTIAL_TOKEN = Pattern(rb"(?i:api|access|auth|refresh|bearer|bot|secret|admin|deploy)")


class Review:
    """The classifier at work on one text. `guessing` names the family of each rule to check."""

    def __init__(self, text: bytes, guessing: Mapping[int, bytes]) -> None:
        self._text, self._guessing = text, guessing
        self._streaks: dict[object, tuple[int, float]] = {}  # Each with its last score.

    def upheld(self, findings: list[Finding]) -> Iterator[Finding]:
        """Drop the guesses that the classifier rejects. A table's cells all stay if one does."""
        guesses = self.guesses(findings)
        verdicts: dict[Span, bool] = {}

        def stands(cut: Cut) -> bool:
            if (span := (cut.start, cut.end)) in guesses and span not in verdicts:
                is_wordy = shapes.is_wordy(self._text[cut.start : cut.end])
                least = UPHELD_IF_WORDY if is_wordy else UPHELD
                verdicts[span] = self._score(*span, cut.end, frozenset(guesses[span])) > least
            return verdicts.get(span, True)

        for _, same_reading in groupby(findings, itemgetter(0, 1)):
            group = list(same_reading)
            if any(stands(finding.cut) for finding in group):
                yield from group

    def guesses(self, findings: list[Finding]) -> dict[Span, set[bytes]]:
        """Return the cuts that are open to doubt, each with the families of rules that made it."""
        families: defaultdict[Span, set[bytes]] = defaultdict(set)
        settled = set()
        for rule, trigger, cut in findings:
            if rule in self._guessing and self._is_in_sight(cut, trigger):
                families[cut.start, cut.end].add(self._guessing[rule])
            else:
                settled.add((cut.start, cut.end))
        return {
            span: its
            for span, its in families.items()
            if span not in settled and not self._is_plainly_assigned(*span)
        }

    def cuts_among(self, tokens: list[Span], found: list[Cut]) -> Iterator[Cut]:
        """Cut the secrets among the odd tokens that nothing `found` touches."""
        text, taken = self._text, edit.merged(found) if tokens else []
        starts = [cut.start for cut in taken]
        for first, at in tokens:
            last_cut = bisect_left(starts, at)
            if (last_cut and taken[last_cut - 1].end > first) or self._is_usually_harmless(at):
                continue
            for start, end in candidates.starting_at(text, first):
                if (score := self._score(start, end, at)) > CUT:
                    kind = features.kind(context.of(text, start, end))
                    yield Cut(start, end, kind, doubtful=score < CERTAIN)

    def _is_in_sight(self, cut: Cut, trigger: int) -> bool:
        """Tell whether the classifier would see all that the rule saw."""
        is_far = cut.start - trigger > context.BYTES_BEFORE // 2
        if is_far or cut.secret or cut.end - cut.start > LONGEST:
            return False
        return len(_BREAK.compiled.findall(self._text, trigger, cut.start)) <= _LINES_IN_SIGHT

    def _is_plainly_assigned(self, start: int, end: int) -> bool:
        """Tell `api_key: <random>` and `password=walnut`, which no surroundings excuse."""
        assigned = _ASSIGNED.search(self._text, max(0, start - 130), start)
        label = (assigned[1] or assigned[2]) if assigned else b""
        name = names.classify(label)
        if name.strength < Strength.TOKEN or label.lower().endswith((b"tokens", b"secrets")):
            return False
        value = self._text[start:end]
        if name.kind != "password" and _SHORT_ID.fullmatch(value):
            return False
        is_vague = name.ambiguous or (name.kind == "token" and not _CREDENTIAL_TOKEN.search(label))
        return not is_vague or is_random(value) or has_noise(value)

    def _score(self, start: int, end: int, at: int, families: Families = frozenset()) -> float:
        """Ask the model, unless it has long found secrets in surroundings like those of `at`."""
        alike = self._surroundings(at), families
        streak, last = self._streaks.get(alike, (0, 0.0))
        if streak >= REPEATS and last > CUT:
            return last
        value = unescaped(self._text[start:end])
        score = model.score(value, context.of(self._text, start, end), families)
        self._streaks[alike] = (streak * ((score > CUT) == (last > CUT)) + 1, score)
        return score

    def _is_usually_harmless(self, at: int) -> bool:
        streak, last = self._streaks.get((self._surroundings(at), frozenset()), (0, 0.0))
        return streak >= REPEATS and last <= CUT

    def _surroundings(self, at: int) -> bytes:
        return self._text[max(0, at - _SURROUNDINGS) : at + 2].translate(_OUTLINE)
