"""A value that is being judged, and how a list of steps judges it."""

from collections.abc import Callable, Iterable
from enum import IntEnum

from wind.scrub.names import Name, Strength, split
from wind.scrub.vocabulary import COMMON, SENSITIVE, TECHNICAL


class Syntax(IntEnum):
    """How sure the syntax makes it that the value is data."""

    APART = -1  # Other words, or a line break, stand between the name and the value.
    NEAR = 0  # It merely follows the name: token X
    SAID = 1  # the password is X
    CODE = 2  # password = X, which may be an expression
    CONFIG = 3  # password: X, alone on its line
    QUOTED = 4
    ENV = 5  # PASSWORD=X, or a place that only ever holds a secret


class Candidate:
    __slots__ = ("_parts", "name", "syntax", "value")

    def __init__(self, value: bytes, name: Name, syntax: Syntax) -> None:
        self.value, self.name, self.syntax = value, name, syntax
        self._parts: list[bytes] | None = None

    @property
    def parts(self) -> list[bytes]:
        """Its words, in lower case."""
        if self._parts is None:
            self._parts = split(self.value)
        return self._parts

    @property
    def unusual(self) -> list[bytes]:
        return [part for part in self.parts if part not in COMMON]

    @property
    def has_strongest_name(self) -> bool:
        """Whether its name is one like `password` or `secret`, under which even a word goes."""
        return self.name.strength is Strength.PASSWORD

    @property
    def mentions_secrets(self) -> bool:
        """Whether the value itself has a word like `token`, as the name of a secret does."""
        return not SENSITIVE.isdisjoint(self.parts)

    @property
    def has_own_number(self) -> bool:
        """Whether it has an unusual word and two digits, like `plum-41` and unlike `users-v2`."""
        unusual = not TECHNICAL.issuperset(self.unusual)
        return unusual and sum(map(self.value.count, b"0123456789")) >= 2


# Answers for the candidates of one kind, and gives None for any other.
Step = Callable[[Candidate], bool | None]


def decide(steps: Iterable[Step], candidate: Candidate) -> bool:
    """Return the answer of the first step that has one, or False."""
    for step in steps:
        if (answer := step(candidate)) is not None:
            return answer
    return False
