"""What a rule is, and what it finds."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from wind.scrub.syntax import Pattern

MARKER_START = b"[REDACTED:"
# As a kind: this stretch was read and holds nothing, so its rule need not read it again.
HARMLESS = ""
ALWAYS = Pattern(b"")  # As a rule's `only_value`.


class Cut(NamedTuple):
    start: int
    end: int
    kind: str
    secret: bytes = b""  # Names the secret, where that is not the bytes cut: a key of many lines.
    quote: bytes = b""  # Goes around the marker, where that stands for a JSON number.
    doubtful: bool = False  # It may be a mere name, so it goes here and not wherever it appears.

    def moved(self, start: int, end: int) -> "Cut":
        return Cut(start, end, self.kind, self.secret, self.quote, self.doubtful)


class Rule(NamedTuple):
    """A trigger, and the function `read` that decides what to cut at the start of each match.

    Both hyperscan and RE2 must accept the trigger. It may match too much, never too little.
    Where `unless` holds at the end of the trigger, `read` would find nothing and is not called.
    Where `only_value` matches at the start of a cut, `read` would find nothing besides that cut;
    only such a rule can be the model for a template.
    """

    trigger: bytes
    read: Callable[[bytes, int], Iterable[Cut]]
    unless: Callable[[bytes, int], object] | None = None
    only_value: Pattern | None = None


class Finding(NamedTuple):
    rule: int  # Its index.
    at: int  # Where its trigger starts.
    cut: Cut
