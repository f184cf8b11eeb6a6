"""Cuts the values of a log in bulk, since its lines put one kind of secret in one place.

Once rules have cut several values from the same surroundings, those become a template. A value of
the same make in the same surroundings, where the same rule triggers, is then cut without being
read. Whatever does not fit is left to the rules.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from wind.scrub.rule import Cut, Finding, Rule
from wind.scrub.syntax import ALNUM, Pattern, run_start
from wind.scrub.values import DIGIT, is_random

LEAST_EXAMPLES = 6
_MOST_TEMPLATES = 64  # For one text: each is a pass over it.
_LONGEST_PREFIX = 200
_LATE_TRIGGER = 7  # The length of one that follows its value: a host's last letter, and a port.

_VALUE = Pattern(rb"""[^\s"'`\\\x00-\x1f\x7f-\xff]{8,}+""")
_SUFFIX = Pattern(rb"(?s)\\*+[^A-Za-z0-9].")
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
# Whose secret it is. This alone may differ between the lines of one template.
_OWNER = Pattern(rb"(?:(?<=://)|(?<= for )|(?<= -u ))[\w.@-]{1,15}+(?=[: ])")
_NOISY = Pattern(rb"(?>.*?(?:[\d!#%@^][A-Za-z]|[a-z][A-Z](?![a-z]{2}))){3}")

Hit = tuple[int, int]  # Where a trigger ends, and its rule's index.


class _Context(NamedTuple):
    prefix: bytes  # An expression, from before the name to the value.
    suffix: bytes
    rules: tuple[int, ...]  # Those that cut the value. The first names its kind.
    kind: str


class Templates:
    """The templates that are learned from one text, and their examples."""

    def __init__(self, text: bytes, rules: Sequence[Rule]) -> None:
        self._text, self._rules = text, rules
        self._examples: defaultdict[_Context, list[bytes]] = defaultdict(list)
        self._room = _MOST_TEMPLATES

    def observe(self, findings: Iterable[Finding]) -> None:
        """Take what rules found, in the order of the rules, as examples."""
        by_span: defaultdict[tuple[int, int], list[Finding]] = defaultdict(list)
        for finding in findings if self._room else ():
            by_span[finding.cut.start, finding.cut.end].append(finding)
        previous: dict[int, int] = {}  # Where each rule's last cut ended.
        for (start, end), same in sorted(by_span.items()):
            # A template would hide a second value between a trigger and this one.
            alone = all(previous.get(each.rule, 0) <= each.at for each in same)
            models = [each for each in same if self._is_only_value(each)]
            if alone and same[0] in models and (context := _context(self._text, models)):
                self._examples[context].append(self._text[start:end])
            previous.update((each.rule, end) for each in same)

    def apply(self, hits: list[Hit]) -> tuple[list[Finding], list[Hit]]:
        """Cut by each new template. Return those findings, and what is left of ordered `hits`."""
        found: list[Finding] = []
        for context, values in list(self._examples.items()):
            if hits and self._room and len(values) >= LEAST_EXAMPLES:
                self._room -= 1
                del self._examples[context]
                settled: set[Hit] = set()
                found += self._matches(context, values, hits, settled)
                hits = [hit for hit in hits if hit not in settled]
        return found, hits

    def _is_only_value(self, finding: Finding) -> bool:
        only_value = self._rules[finding.rule].only_value
        return bool(only_value and only_value.match(self._text, finding.cut.start))

    def _matches(
        self, context: _Context, values: list[bytes], hits: list[Hit], settled: set[Hit]
    ) -> Iterator[Finding]:
        """Find the values that fit, and add the hits that each one answers to `settled`."""
        own = [hit for hit in hits if hit[1] in context.rules]
        ends, indexes = [hit[0] for hit in own], [hit[1] for hit in own]
        rule, is_alike, last = context.rules[0], _likeness(values), 0
        for match in self._expression(context, values).finditer(self._text):
            first = bisect_left(ends, match.start() + 2, last)
            last = bisect_left(ends, match.end(2) + 1, first)
            if rule in indexes[first:last] and is_alike(match[1]):
                settled.update(own[first:last])
                yield Finding(rule, match.start(), Cut(*match.span(1), context.kind))

    def _expression(self, context: _Context, values: list[bytes]) -> re.Pattern[bytes]:
        required = (self._rules[index].only_value for index in context.rules)
        conditions = b"".join(dict.fromkeys(b"(?=%s)" % each.source for each in required if each))
        symbols = bytes(sorted(set(b"".join(values).translate(None, ALNUM))))
        lengths = min(map(len, values)), max(map(len, values))
        value = b"[A-Za-z0-9%s]{%d,%d}+" % (re.escape(symbols), *lengths)
        return re.compile(b"%s%s(%s)(?=(%s))" % (context.prefix, conditions, value, context.suffix))


def _context(text: bytes, same: list[Finding]) -> _Context | None:
    """Describe the surroundings of a value that the findings in `same` all cut."""
    cut = same[0].cut
    suffix = _SUFFIX.match(text, cut.end)
    special = cut.secret or cut.quote or cut.doubtful
    if special or not suffix or not _VALUE.fullmatch(text, cut.start, cut.end):
        return None
    first = min(cut.start, *(each.at for each in same))
    start = max(0, run_start(text, first, ALNUM + b"_.-", 80) - 1)
    if cut.start - start > _LONGEST_PREFIX:
        return None
    end = max([suffix.end(), *(each.at + _LATE_TRIGGER for each in same if each.at >= cut.end)])
    prefix = rb"[\w.@-]{1,15}+".join(map(_alike, _OWNER.compiled.split(text[start : cut.start])))
    rules = tuple(dict.fromkeys(each.rule for each in same))
    return _Context(prefix, _alike(text[cut.end : end]), rules, cut.kind)


def _alike(text: bytes) -> bytes:
    """Make an expression for `text` with any digits in the place of its own."""
    return re.escape(text.translate(_DIGITS_AS_ZERO)).replace(b"0", rb"\d")


def _likeness(examples: list[bytes]) -> Callable[[bytes], object]:
    """Choose the test for further values: random like the examples, or chosen by a person."""
    if sum(map(is_random, examples)) > len(examples) / 2:
        return lambda value: _NOISY.match(value) or is_random(value)
    return lambda value: DIGIT.search(value) or _NOISY.match(value)
