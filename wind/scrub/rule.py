"""What a rule is, and what it finds."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

MARKER_START = b"[REDACTED:"
# As a kind: this stretch was read and holds nothing, so its rule need not read it again.
HARMLESS = ""


class Cut(NamedTuple):
    start: int
    end: int
    kind: str
    secret: bytes = b""  # Names the secret, where that is not the bytes cut: a key of many lines.
    quote: bytes = b""  # Goes around the marker, where that stands for a JSON number.

    def moved(self, start: int, end: int) -> "Cut":
        return Cut(start, end, self.kind, self.secret, self.quote)


class Rule(NamedTuple):
    """Hyperscan finds where `trigger` starts; `read` looks there and decides."""

    trigger: bytes
    read: Callable[[bytes, int], Iterable[Cut]]
