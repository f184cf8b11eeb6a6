"""Finds secrets: one pass of hyperscan, each rule where its trigger fired, then the classifier."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import Any

from wind.scrub import matcher, view
from wind.scrub.classifier import candidates
from wind.scrub.classifier.hints import HINTS
from wind.scrub.classifier.review import Review
from wind.scrub.rule import HARMLESS, Cut, Finding
from wind.scrub.rules import (
    arguments,
    assignments,
    below,
    calls,
    changes,
    columns,
    commands,
    encoded,
    keys,
    keywords,
    languages,
    pairs,
    prose,
    proximity,
    records,
    replies,
    tables,
    tokens,
    web,
)
from wind.scrub.templates import Hit, Templates

# These go by loose signs, so the classifier checks what they find.
_GUESSING = (assignments, prose, proximity, columns, below, arguments, languages)
_LONGEST_TRIGGER = 2400
_LONG_RUN = 50  # Of cuts from one trigger. The rule's other triggers among them are passed over.
_FIRST_BATCH = 48  # Of triggers, read before a template is tried.


class Finder:
    def __init__(self, folder: Path | None) -> None:
        # Where two rules cut the same bytes, the earlier one names the kind.
        self.rules = [
            *tokens.RULES,
            *keys.RULES,
            encoded.rule(self._inside_encoding),
            *web.RULES,
            *commands.RULES,
            *assignments.RULES,
            *calls.RULES,
            *pairs.RULES,
            *records.RULES,
            *tables.RULES,
            *prose.RULES,
            *proximity.RULES,
            *keywords.RULES,
            *changes.RULES,
            *columns.RULES,
            *below.RULES,
            *arguments.RULES,
            *languages.RULES,
            *replies.RULES,
        ]
        self.guessing = {
            self.rules.index(rule): family.__name__.rpartition(".")[2].encode()
            for family in _GUESSING
            for rule in family.RULES
        }
        triggers = [*(rule.trigger for rule in self.rules), *HINTS]
        self._triggers = matcher.cached(triggers, folder, starts=False)
        self._odd_values = matcher.cached(candidates.EXPRESSIONS, folder, starts=False)
        self._escapes = matcher.cached(view.ESCAPES, folder, starts=True)

    def replacements(self, data: bytes) -> list[view.Replacement]:
        return list(view.normalizing(data, self._escapes))

    def view(self, data: bytes) -> view.View:
        return view.View(data, self.replacements(data))

    def cuts(self, text: bytes) -> list[Cut]:
        """Find what the rules cut, in the order of the rules, and then what the classifier does."""
        hits, hints = self.hits(text)
        review = Review(text, self.guessing)
        found = self._by_rules(text, hits, review)
        return [*found, *review.cuts_among(self.odd_tokens(text, hints), found)]

    def hits(self, text: bytes) -> tuple[list[Hit], list[int]]:
        """Find where the rules' triggers end, and where the classifier's hints do, in order."""
        found, count = self._triggers.hits(text), len(self.rules)
        hits = sorted([(end, index) for _, end, index in found if index < count])
        return hits, sorted([end for _, end, index in found if index >= count])

    def odd_tokens(self, text: bytes, hints: Sequence[int]) -> list[tuple[int, int]]:
        return list(candidates.near_hints(text, hints, self._odd_values))

    def _by_rules(self, text: bytes, hits: list[Hit], review: Review) -> list[Cut]:
        templates = Templates(text, self.rules)
        found: list[Finding] = []
        covered: dict[int, range] = {}
        size = _FIRST_BATCH if len(hits) > 2 * _FIRST_BATCH else len(hits)
        while hits:
            batch, hits = hits[:size], hits[size:]
            read = list(self.read(text, self.places(text, batch), covered))
            found += (upheld := list(review.upheld(read)))
            if hits:
                templates.observe(upheld)
                matched, hits = templates.apply(hits)
                found += matched
            size += size // 4
        return [finding.cut for finding in sorted(found, key=itemgetter(0))]

    def places(self, text: bytes, hits: Iterable[Hit]) -> set[tuple[int, int]]:
        """Find each hit's rule, by its index, and where its trigger starts."""
        found = set()
        # Hyperscan is four times as fast when it reports only ends. RE2 reads back from one.
        for end, index in hits:
            rule = self.rules[index]
            if rule.unless and rule.unless(text, end):
                continue
            floor = max(0, end - _LONGEST_TRIGGER)
            if trigger := _ending(rule.trigger).search(text[floor:end]):
                found.add((index, floor + trigger.start()))
        return found

    def read(
        self, text: bytes, places: Iterable[tuple[int, int]], covered: dict[int, range]
    ) -> Iterator[Finding]:
        """Run each rule at its place. `covered` keeps what each rule has read last."""
        for index, start in sorted(places):
            if start in covered.get(index, ()):
                continue  # Reading a long value again from each trigger in it would be quadratic.
            for count, cut in enumerate(self.rules[index].read(text, start)):
                covered[index] = range(start if count > _LONG_RUN else cut.start, cut.end)
                if cut.kind != HARMLESS:
                    yield Finding(index, start, cut)

    def _inside_encoding(self, decoded: bytes) -> Cut | None:
        # Each decoding shrinks the text by a quarter, so this recursion is shallow and linear.
        text = self.view(decoded).text
        findings = self.read(text, self.places(text, self.hits(text)[0]), {})
        return next((finding.cut for finding in findings), None)


@cache
def _ending(trigger: bytes) -> Any:
    import re2  # Most queries fire no trigger.

    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    return re2.compile(rb"(?:%s)\z" % trigger, options)


@cache
def shared_finder(folder: Path | None) -> Finder:
    return Finder(folder)
