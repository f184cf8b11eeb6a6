"""The stream that is this machine's own store."""

from pathlib import Path
from typing import IO

import msgspec

from wind.bundle import Bundle
from wind.records import LOCAL, Listed, Receipt, SessionInfo
from wind.store import ingest, sessions, traces
from wind.store.access import LOCAL_PERSON
from wind.store.database import Store


class LocalStream:
    name = LOCAL

    def __init__(self, folder: Path) -> None:
        self._store = Store(folder)

    def deliver(self, source: IO[bytes], bundle: Bundle, sha256: str) -> Receipt:
        # After a disconnect the bundle names a server's session, which is new to this store.
        session = msgspec.structs.replace(
            bundle.session,
            visibility="private",
            account=None,
            joined=bundle.session.joined and bundle.session.stream == LOCAL,
        )
        return ingest.put(self._store, LOCAL_PERSON, source, sha256, session)

    def session(self, session: str) -> SessionInfo:
        return sessions.get(self._store, LOCAL_PERSON, session)

    def traces(self, *, session: str | None, limit: int, offset: int) -> list[Listed]:
        return traces.page(self._store, LOCAL_PERSON, session=session, limit=limit, offset=offset)

    def trace(self, reference: str) -> Listed:
        return traces.get(self._store, LOCAL_PERSON, reference)

    def open_bundle(self, reference: str) -> IO[bytes]:
        return traces.open_bundle(self._store, LOCAL_PERSON, reference)

    def forget(self, reference: str) -> None:
        traces.forget(self._store, LOCAL_PERSON, reference)
