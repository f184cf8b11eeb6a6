"""What every stream can do."""

from typing import IO, TYPE_CHECKING, Protocol

from wind.model.messages import (
    Claims,
    Found,
    Query,
    Question,
    SearchingTurn,
    TurnText,
    UsageQuery,
    UsageRow,
)
from wind.model.records import Listed, Note, QuotingTrace, Receipt, SessionInfo

if TYPE_CHECKING:
    from wind.model.bundle import Bundle

PAGE = 200  # The most traces that one call lists.


class Stream(Protocol):
    """A trace's `reference` is its id, the start of its id, or its conversation's id."""

    name: str

    def deliver(self, source: IO[bytes], bundle: "Bundle", sha256: str) -> Receipt:
        """Returns only once the bundle in `source` is durable."""

    def add_note(self, note: Note) -> None: ...

    def session(self, session: str) -> SessionInfo: ...

    def traces(self, *, session: str | None, limit: int, offset: int) -> list[Listed]:
        """Newest first."""

    def trace(self, reference: str) -> Listed: ...

    def open_bundle(self, reference: str) -> IO[bytes]: ...

    def forget(self, reference: str) -> None: ...

    def quoting(self, reference: str) -> list[QuotingTrace]:
        """The traces that quote its conversation. Ask before forgetting it."""

    def held(self, hashes: list[str]) -> set[str]:
        """Which of the caller's conversations, by hashed id, it has or has forgotten."""

    def forgotten(self) -> set[str]:
        """The hashed ids of the caller's conversations that they or an admin forgot."""

    def search(self, query: Query) -> Found: ...

    def turn(self, reference: str, number: int, page: int) -> TurnText: ...

    def searching_turns(self, *, prefix: str, limit: int) -> list[SearchingTurn]: ...

    def claims(self, question: Question) -> Claims: ...

    def usage(self, query: UsageQuery) -> list[UsageRow]: ...
