"""Sends spooled traces to their streams. An entry goes only once its stream has confirmed it."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path

from wind import formats, log
from wind.bundle import Bundle
from wind.capture import notes, problems, spool
from wind.capture.spool import Entry
from wind.errors import Forgotten, Refused, Unavailable, explain
from wind.records import LOCAL, Descriptor, Remark
from wind.stream import choose
from wind.stream.base import Stream

Route = tuple[str, str | None]  # A stream, and the account to use there.
_HERE: Route = (LOCAL, None)


class Courier:
    """One round of deliveries. A stream that is down is tried once, not once for each trace."""

    def __init__(self, patience: float | None = 0, *, to_local: bool = False) -> None:
        """`patience` is how long to wait for an entry that another process is sending."""
        self.delivered: list[str] = []
        self.dropped: list[str] = []
        self._patience = patience
        self._to_local = to_local
        self._streams: dict[Route, Stream] = {}
        self._down: dict[Route, Unavailable] = {}

    def drain(self) -> None:
        for entry in spool.entries():
            self.deliver(entry)
        for path in spool.remarks():
            self.deliver_remark(path)

    def deliver_remark(self, path: Path) -> None:
        try:
            remark = formats.read_json(path, Remark, hint="delete it")
            if remark:  # Otherwise another process has just delivered it.
                with self._stream(self._route(remark.session)) as stream:
                    stream.remark(remark)
            problems.clear(path.stem, "delivery")
            path.unlink(missing_ok=True)
        except Exception as error:
            problems.record(path.stem, "delivery", explain(error))

    def deliver(self, entry: Entry) -> None:
        try:
            with spool.claimed(entry, self._patience) as source:
                if source is None:
                    return
                try:
                    self._send(entry, source)
                except Forgotten as why:
                    problems.record_dropped(entry.trace_id, str(why))
                    self.dropped.append(entry.trace_id)
                problems.clear(entry.trace_id, "delivery")
                entry.path.unlink(missing_ok=True)
        except Exception as error:
            problems.record(entry.trace_id, "delivery", explain(error))

    def _send(self, entry: Entry, source: BufferedReader) -> None:
        bundle = Bundle(source)
        related = list(
            notes.find(session=bundle.session.id, conversation=bundle.trace.conversation)
        )
        disconnected = any(note.disconnected for note in related)
        with self._stream(_HERE if disconnected else self._route(bundle.session)) as stream:
            source.seek(0)
            sha256 = hashlib.file_digest(source, "sha256").hexdigest()
            receipt = stream.deliver(source, bundle, sha256)
            if (receipt.id, receipt.sha256) != (entry.trace_id, sha256):
                raise Unavailable(
                    f"{stream.name} confirmed something other than what was sent",
                    hint="check the proxy in front of it, then run: wind flush",
                )
        shape = bundle.trace.metadata.provenance.session
        handed_out = max((note.progress().revision for note in related), default=entry.revision)
        if shape and shape.partial and receipt.revision > handed_out:  # Its note was lost.
            raise Refused(
                "the stream has a later revision that was not captured from here, and lacks this",
                hint=f"keep this one with: wind flush --to-local {entry.trace_id[:12]}",
            )
        self.delivered.append(entry.trace_id)
        log.write(f"delivered {entry.trace_id} revision {entry.revision}")

    def _route(self, session: Descriptor) -> Route:
        return _HERE if self._to_local else (session.stream, session.account)

    @contextmanager
    def _stream(self, route: Route) -> Iterator[Stream]:
        if route in self._down:
            raise self._down[route]
        try:
            if route not in self._streams:
                self._streams[route] = choose.open_stream(*route)
            yield self._streams[route]
        except Unavailable as error:
            self._down[route] = error
            raise
