"""Sends spooled traces to their streams. An entry goes only once its stream has confirmed it."""

import hashlib
from io import BufferedReader

from wind import log
from wind.bundle import Bundle
from wind.capture import notes, problems, spool
from wind.capture.spool import Entry
from wind.errors import Forgotten, Unavailable, explain
from wind.records import LOCAL
from wind.stream import choose
from wind.stream.base import Stream


class Courier:
    """One round of deliveries. A stream that is down is tried once, not once for each trace."""

    def __init__(self, patience: float | None = 0, *, to_local: bool = False) -> None:
        """`patience` is how long to wait for an entry that another process is sending."""
        self.delivered: list[str] = []
        self._patience = patience
        self._to_local = to_local
        self._streams: dict[tuple[str, str | None], Stream] = {}
        self._down: dict[tuple[str, str | None], Unavailable] = {}

    def drain(self) -> None:
        for entry in spool.entries():
            self.deliver(entry)

    def deliver(self, entry: Entry) -> None:
        try:
            with spool.claimed(entry, self._patience) as source:
                if source is None:
                    return
                try:
                    self._send(entry, source)
                except Forgotten:
                    problems.record_dropped(entry.trace_id)
                problems.clear(entry.trace_id, "delivery")
                entry.path.unlink(missing_ok=True)
        except Exception as error:
            problems.record(entry.trace_id, "delivery", explain(error))

    def _send(self, entry: Entry, source: BufferedReader) -> None:
        bundle = Bundle(source)
        session = bundle.session
        related = notes.find(session=session.id, conversation=bundle.trace.conversation)
        stays_here = self._to_local or any(note.disconnected for note in related)
        route = (LOCAL, None) if stays_here else (session.stream, session.account)
        if route in self._down:
            raise self._down[route]
        source.seek(0)
        sha256 = hashlib.file_digest(source, "sha256").hexdigest()
        try:
            if route not in self._streams:
                self._streams[route] = choose.open_stream(*route)
            receipt = self._streams[route].deliver(source, bundle, sha256)
            if (receipt.id, receipt.sha256) != (entry.trace_id, sha256):
                raise Unavailable(
                    f"{route[0]} confirmed something other than what was sent",
                    hint="check the proxy in front of it, then run: wind flush",
                )
        except Unavailable as error:
            self._down[route] = error
            raise
        self.delivered.append(entry.trace_id)
        log.write(f"delivered {entry.trace_id} revision {entry.revision}")
