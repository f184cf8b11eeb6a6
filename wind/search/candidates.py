"""What a store finds for a query, and hands over to be ranked."""

from msgspec import Struct

from wind.model.messages import LabelKind
from wind.search.terms import Word


class Label(Struct):
    """A title or a note. It is about one trace, or else about its whole session."""

    kind: LabelKind
    text: str
    session: int
    trace: int | None
    note_id: str | None
    passage: int | None = None  # What its hit opens: a title's first turn, or a note's last.


class Candidate(Struct, gc=False, eq=False):
    """A passage or a label that may be a hit. A label's id is negative."""

    id: int
    session: int
    trace: int | None
    turn: int | None
    prose_length: int
    tool_length: int
    time: str | None = None  # Only where the query names a month.
    label: Label | None = None

    @property
    def place(self) -> object:
        """Identify its turn, of which a search gives one hit."""
        return (self.trace, self.turn) if self.trace else self.id


class Posting(Struct):
    """The candidates that have one word."""

    word: Word
    anywhere: set[int]
    in_prose: set[int]


class Matches(Struct):
    """All of it is within what the caller may read, so that nothing else bears on a rank."""

    postings: list[Posting]
    candidates: dict[int, Candidate]
    phrase: Word  # The whole query.
    exact: set[int]  # The candidates that have it.
    passages: int  # How many were searched.
    is_reworded: bool  # A word was found nowhere, and something like it was looked for.
