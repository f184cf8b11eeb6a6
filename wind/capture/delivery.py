"""Sends spooled traces to their streams, and deletes each only once its stream confirms it."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from io import BufferedReader
from pathlib import Path
from typing import IO, cast

from wind.capture import exclusions, forgetting, problems, recordings, spool
from wind.capture.recordings import Recording
from wind.capture.spool import Entry
from wind.model.bundle import Bundle, Damaged
from wind.model.records import LOCAL, Descriptor, Note, Receipt
from wind.stream import choose
from wind.stream.base import Stream
from wind.util import log
from wind.util.errors import Forgotten, NotFound, Refused, TooLarge, Unavailable, WindError, explain
from wind.util.jobs import Jobs

UPLOAD_SECONDS = 3600  # Requests have shorter limits of their own; a dead disk has none.
LARGE_BYTES = 8_000_000

Route = tuple[str, str | None]  # A stream, and the account to use there.
_HERE: Route = (LOCAL, None)


class _RepeatsForgotten(WindError):
    """An error: a fork holds lines of a conversation that was forgotten after its capture."""


class Sender:
    """One round of deliveries. A stream that is down is tried once, not once for each trace."""

    def __init__(self, timeout: float = 0, *, to_local: bool = False) -> None:
        """Set up a round that waits `timeout` seconds for an entry another process is sending."""
        self.delivered: list[str] = []
        self.dropped: list[str] = []
        self.timeout = timeout
        self._to_local = to_local
        self._jobs = Jobs(UPLOAD_SECONDS)
        self._taken: set[Path] = set()
        self._streams: dict[Route, Stream] = {}
        self._down: dict[Route, Unavailable] = {}
        self._too_old: set[Route] = set()  # For outcomes.

    def start(self) -> None:
        """Send the entries that have not been tried yet.

        A slow upload goes on in the background.
        """
        for entry in sorted(spool.entries(), key=_priority):
            if entry.path not in self._taken:
                self._jobs.start(entry.trace_id, partial(self.deliver, entry))

    def drain(self) -> None:
        self.start()
        self._jobs.finish()
        for path in spool.reports():
            self.deliver_report(path)

    def deliver_report(self, path: Path) -> None:
        """Send a note or an outcome."""
        try:
            if report := spool.read_report(path):  # Otherwise another process has just sent it.
                route = self._route(report.session)
                with self._stream(route) as stream:
                    if isinstance(report, Note):
                        stream.add_note(report)
                    elif route in self._too_old or not stream.set_outcome(report):
                        self._too_old.add(route)
                        spool.postpone(path)
                        return
            problems.clear(path.stem, "delivery")
            path.unlink(missing_ok=True)
        except Exception as error:
            problems.record(path.stem, "delivery", explain(error))

    def deliver(self, entry: Entry) -> None:
        try:
            try:
                self._deliver(entry)
            except (Damaged, _RepeatsForgotten) as fault:
                for fresh in _capture_again(entry, fault):
                    self._deliver(fresh)
        except Exception as error:
            problems.record(entry.trace_id, "delivery", explain(error))

    def _deliver(self, entry: Entry) -> None:
        with spool.claimed(entry, self.timeout) as source:
            if source is None:
                return
            self._taken.add(entry.path)
            try:
                self._send(entry, source)
            except Forgotten as why:
                problems.record_dropped(entry.trace_id, str(why))
                self.dropped.append(entry.trace_id)
            except (Refused, TooLarge):
                Bundle(source).verify()  # The fault may be in this copy.
                raise
            problems.clear(entry.trace_id, "delivery")
            entry.path.unlink(missing_ok=True)

    def _send(self, entry: Entry, source: BufferedReader) -> None:
        bundle = Bundle(source)
        related = list(recordings.find(conversation=bundle.trace.conversation))
        own = next((one for one in related if one.trace_id == entry.trace_id), None)
        route = _HERE if own and own.disconnected else self._route(bundle.session)
        self._require_not_forgotten(bundle, route, related)
        with self._stream(route) as stream:
            with suppress(OSError):
                os.utime(entry.path)  # If this one breaks the stream, others go first next time.
            if _upload(stream, source, bundle).merged and own:
                with suppress(Damaged, NotFound):  # The stream's copy is then not to be had.
                    _scrub_merged(stream, bundle, own)
        self.delivered.append(entry.trace_id)
        log.write(f"delivered {entry.trace_id} revision {entry.revision}")

    def _require_not_forgotten(
        self, bundle: Bundle, route: Route, related: list[Recording]
    ) -> None:
        """Raise if the conversation, or one that it repeats, was forgotten.

        A stream itself refuses only what was forgotten there, and only under its own id.
        """
        inherits = bundle.trace.metadata.inherits or []
        if inherits:
            self._learn_forgotten(route)
        for recording in (one for one in related if one.session != bundle.session.id):
            with suppress(WindError):  # That stream may be gone for good, and these turns are new.
                self._learn_forgotten((recording.manifest.stream, recording.manifest.account))
        if exclusions.has(bundle.trace.conversation, exclusions.FORGOTTEN):
            raise Forgotten("its conversation was forgotten", hint="no copy of it can be stored")
        if any(exclusions.has(parent, exclusions.FORGOTTEN) for parent in inherits):
            raise _RepeatsForgotten("it repeats a conversation that was forgotten", hint="")

    def _learn_forgotten(self, route: Route) -> None:
        with self._stream(route) as stream:
            forgetting.learn_from(stream)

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


def _upload(stream: Stream, source: IO[bytes], bundle: Bundle) -> Receipt:
    source.seek(0)
    sha256 = hashlib.file_digest(cast(BufferedReader, source), "sha256").hexdigest()
    try:
        receipt = stream.deliver(source, bundle, sha256)
    except Forgotten:  # It may only have expired, so ask what was really forgotten.
        log.best_effort("what was forgotten", partial(forgetting.learn_from, stream))
        raise
    if (receipt.id, receipt.sha256) != (bundle.trace.id, sha256):
        raise Unavailable(
            f"{stream.name} confirmed something other than what was sent",
            hint="check the proxy in front of it, then run: wind flush",
        )
    return receipt


def _scrub_merged(stream: Stream, sent: Bundle, recording: Recording) -> None:
    """Cut the secrets known here from the lines that only the stream has, which is told none."""
    from wind.capture import capture, packing
    from wind.merge import bundles

    scrubber, folder = capture.informed_scrubber(recording), recording.folder
    with stream.open_bundle(sent.trace.id) as held, tempfile.TemporaryFile(dir=folder) as draft:
        clean = bundles.merge(Bundle(held), sent, draft, folder, packing.Rescrubber(scrubber))
        if scrubber.redactions:
            _upload(stream, draft, clean)


def _priority(entry: Entry) -> tuple[bool, float]:
    """Return a sort key: small entries first, then whichever has waited longest for a try."""
    try:
        status = entry.path.stat()
    except OSError:
        return False, 0
    return status.st_size > LARGE_BYTES, status.st_mtime


def _capture_again(entry: Entry, fault: WindError) -> list[Entry]:
    """Replace an entry that cannot be sent with a new capture, if its transcript is still there."""
    from wind.capture import capture

    recording = next((one for one in recordings.find() if one.trace_id == entry.trace_id), None)
    if recording is None or capture.written(recording) is None:
        raise WindError(
            f"{fault}, and wind has no transcript to capture it from again",
            hint=f"delete {entry.path}; if the agent still has it, `wind import` takes it in",
        )
    capture.capture_again(recording, entry)
    problems.clear(entry.trace_id, "delivery")
    return spool.entries(entry.trace_id)
