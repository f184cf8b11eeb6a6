"""The stream that is this machine's own store."""

from pathlib import Path
from typing import IO

import msgspec

from wind.bundle import Bundle
from wind.records import LOCAL, Descriptor, Listed, Receipt, Remark, SessionInfo
from wind.store import ingest, sessions, traces
from wind.store.access import LOCAL_PERSON
from wind.store.database import Store


class LocalStream:
    name = LOCAL

    def __init__(self, folder: Path) -> None:
        self._store = Store(folder)

    def deliver(self, source: IO[bytes], bundle: Bundle, sha256: str) -> Receipt:
        return ingest.put(self._store, LOCAL_PERSON, source, sha256, _as_local(bundle.session))

    def remark(self, remark: Remark) -> None:
        ours = msgspec.structs.replace(remark, session=_as_local(remark.session))
        sessions.add_remark(self._store, LOCAL_PERSON, ours)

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


def _as_local(session: Descriptor) -> Descriptor:
    """After a disconnect it is a server's session, which is new to this store."""
    joined = session.joined and session.stream == LOCAL
    return msgspec.structs.replace(session, visibility="private", account=None, joined=joined)
