"""The stream that is this machine's own store."""

from pathlib import Path
from typing import IO, TYPE_CHECKING

import msgspec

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
from wind.model.records import LOCAL, Descriptor
from wind.store.access import LOCAL_PERSON
from wind.store.database import Store
from wind.util import imports

# A command uses one or two of these.
with imports.deferred(
    *(f"wind.store.{x}" for x in ("sessions", "tombstones", "traces", "turns", "usage")),
    *(f"wind.store.search.{x}" for x in ("backend", "fulltext", "queries", "texts")),
):
    from wind.store import rereading, sessions, tombstones, traces, turns, usage
    from wind.store.search import queries

if TYPE_CHECKING:
    from wind.model.bundle import Bundle


class LocalStream:
    name = LOCAL

    def __init__(self, folder: Path) -> None:
        self._store = Store(folder)

    def reread_in_background(self) -> None:
        """Have any traces that older readers read be read again, without waiting for that."""
        rereading.start_if_due(self._store)

    def deliver(self, source: IO[bytes], bundle: "Bundle", sha256: str) -> Receipt:
        from wind.store import loose_blobs  # A search has no time for these.
        from wind.store.uploads import ingest

        loose_blobs.settle_all(self._store)  # No server looks after this store.
        return ingest.put(self._store, LOCAL_PERSON, source, sha256, _as_local(bundle.session))

    def add_note(self, note: Note) -> None:
        ours = msgspec.structs.replace(note, session=_as_local(note.session))
        sessions.add_note(self._store, LOCAL_PERSON, ours)

    def set_outcome(self, report: OutcomeReport) -> bool:
        ours = msgspec.structs.replace(report, session=_as_local(report.session))
        sessions.set_outcome(self._store, LOCAL_PERSON, ours)
        return True

    def withdraw(self, request: Withdrawal) -> bool:
        from wind.store.lifecycle import withdrawing

        withdrawing.withdraw(self._store, LOCAL_PERSON, request.trace, request.chain)
        return True

    def session(self, session: str) -> SessionInfo:
        return sessions.get(self._store, LOCAL_PERSON, session)

    def traces(self, *, session: str | None, limit: int, offset: int) -> list[Listed]:
        return traces.page(self._store, LOCAL_PERSON, session=session, limit=limit, offset=offset)

    def trace(self, reference: str) -> Listed:
        return traces.get(self._store, LOCAL_PERSON, reference)

    def open_bundle(self, reference: str) -> IO[bytes]:
        from wind.store import contents

        return contents.open_bundle(self._store, LOCAL_PERSON, reference)

    def forget(self, reference: str) -> None:
        from wind.store.lifecycle import deleting

        deleting.forget(self._store, LOCAL_PERSON, reference)

    def quoting(self, reference: str) -> list[QuotingTrace]:
        from wind.store.lifecycle import quotes

        return quotes.find(self._store, LOCAL_PERSON, reference)

    def held(self, hashes: list[str]) -> set[str]:
        return traces.held(self._store, LOCAL_PERSON, hashes)

    def forgotten(self) -> set[str]:
        return tombstones.of(self._store, LOCAL_PERSON.id)

    def search(self, query: Query) -> Found:
        return queries.search(self._store, LOCAL_PERSON, query)

    def turn(self, reference: str, number: int, page: int) -> TurnText:
        return traces.turn(self._store, LOCAL_PERSON, reference, number, page)

    def searching_turns(self, *, prefix: str, limit: int) -> list[SearchingTurn]:
        return turns.page(self._store, LOCAL_PERSON, prefix=prefix, limit=limit)

    def claims(self, question: Question) -> Claims:
        from wind.store.attribution import claims

        return claims.find(self._store, LOCAL_PERSON, question)

    def usage(self, query: UsageQuery) -> list[UsageRow]:
        return usage.add_up(self._store, LOCAL_PERSON, query)

    def index_status(self) -> IndexStatus:
        from wind.store import index_status

        return index_status.of(self._store, LOCAL_PERSON)


def _as_local(session: Descriptor) -> Descriptor:
    """Adapt a session to the local store. After a disconnect it is a server's, and new here."""
    joined = session.joined and session.stream == LOCAL
    return msgspec.structs.replace(
        session, visibility="private", account=None, organization=None, joined=joined
    )
