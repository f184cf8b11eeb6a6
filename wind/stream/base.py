"""What every stream can do."""

from typing import IO, TYPE_CHECKING, Protocol

from wind.model.api import (
    Listed,
    Note,
    OutcomeReport,
    QuotingTrace,
    Receipt,
    SessionInfo,
    Withdrawal,
)
from wind.model.messages import (
    Claims,
    Found,
    IndexStatus,
    Query,
    Question,
    SearchingTurn,
    TurnText,
    UsageQuery,
    UsageRow,
)

if TYPE_CHECKING:
    from wind.model.bundle import Bundle

PAGE = 200  # The most traces that one call lists.


class Stream(Protocol):
    """A place to keep traces. A `reference` is a trace's id, its prefix, or a conversation's id."""

    name: str

    def deliver(self, source: IO[bytes], bundle: "Bundle", sha256: str) -> Receipt:
        """Store the bundle in `source`, and return only once it is durable."""

    def add_note(self, note: Note) -> None: ...

    def set_outcome(self, report: OutcomeReport) -> bool:
        """Return False if the stream is too old to keep outcomes."""

    def withdraw(self, request: Withdrawal) -> bool:
        """Remove what a running conversation has stored, if anything. False if it cannot."""

    def session(self, session: str) -> SessionInfo: ...

    def traces(self, *, session: str | None, limit: int, offset: int) -> list[Listed]:
        """List traces, newest first."""

    def trace(self, reference: str) -> Listed: ...

    def open_bundle(self, reference: str) -> IO[bytes]: ...

    def forget(self, reference: str) -> None: ...

    def quoting(self, reference: str) -> list[QuotingTrace]:
        """List the traces that quote this one's conversation. Call it before forgetting."""

    def held(self, hashes: list[str]) -> set[str]:
        """Return the hashes of the caller's conversations that it has, or has forgotten."""

    def forgotten(self) -> set[str]:
        """Return the hashed ids of the caller's conversations that they or an admin forgot."""

    def search(self, query: Query) -> Found: ...

    def turn(self, reference: str, number: int, page: int) -> TurnText: ...

    def searching_turns(self, *, prefix: str, limit: int) -> list[SearchingTurn]: ...

    def claims(self, question: Question) -> Claims: ...

    def usage(self, query: UsageQuery) -> list[UsageRow]: ...

    def index_status(self) -> IndexStatus: ...
