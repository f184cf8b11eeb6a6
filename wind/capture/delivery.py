"""Sends spooled traces to their streams, and deletes each only once its stream confirms it."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import IO

from wind.capture import (
    bookmarks,
    exclusions,
    forgetting,
    problems,
    recordings,
    running_spool,
    spool,
)
from wind.capture.recordings import Recording
from wind.capture.running_spool import Chain
from wind.capture.spool import Entry
from wind.model.api import Note, Receipt, Withdrawal
from wind.model.bundle import Bundle, Damaged, Link
from wind.model.records import LOCAL, Descriptor
from wind.stream import choose
from wind.stream.base import Stream
from wind.util import files, log
from wind.util.errors import Forgotten, NotFound, Refused, TooLarge, Unavailable, WindError, explain
from wind.util.jobs import Jobs

UPLOAD_SECONDS = 3600  # Requests have shorter limits of their own; a dead disk has none.
LARGE_BYTES = 8_000_000

Route = tuple[str, str | None]  # A stream, and the account to use there.
_HERE: Route = (LOCAL, None)


class _RepeatsForgotten(WindError):
    """An error: a fork holds lines of a conversation that was forgotten after its capture."""


class _SegmentRefused(WindError):
    """An error: the stream does not hold the state that a segment adds to, or takes no segments."""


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
        for trace_id, recording in running_spool.waiting().items():
            self._jobs.start(trace_id, partial(self.deliver_running, recording))
        self._jobs.finish()

    def deliver_report(self, path: Path) -> None:
        """Send a note, an outcome or a withdrawal."""
        try:
            if report := spool.read_report(path):  # Otherwise another process has just sent it.
                is_withdrawal = isinstance(report, Withdrawal)  # Only its own stream can do it.
                route = (_own_route if is_withdrawal else self._route)(report.session)
                with self._stream(route) as stream:
                    if isinstance(report, Note):
                        stream.add_note(report)
                    elif isinstance(report, Withdrawal):
                        _withdraw(stream, report)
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
            except (Damaged, _RepeatsForgotten, _SegmentRefused) as fault:
                for fresh in _capture_again(entry, fault):
                    self._deliver(fresh)
        except Exception as error:
            problems.record(entry.trace_id, "delivery", explain(error))

    def deliver_running(self, recording: Recording) -> None:
        """Send a running conversation's finished turns, if its stream is to get them already."""
        from wind.capture import capture

        chain = Chain(recording)
        try:
            if not recording.is_live:
                return
            for entry in spool.entries(recording.trace_id):  # An earlier run goes first.
                self.deliver(entry)
            try:
                self._deliver_chain(recording)
            except (Damaged, _RepeatsForgotten, _SegmentRefused) as fault:
                unfit = [] if isinstance(fault, _SegmentRefused) else chain.entries()
                capture.capture_again(recording, unfit, is_running=True)
                self._deliver_chain(recording)
        except Exception as error:
            problems.record(recording.trace_id, "delivery", explain(error))

    def _deliver(self, entry: Entry) -> None:
        with spool.claimed(entry, self.timeout) as source:
            if source is None:
                return
            self._taken.add(entry.path)
            related = list(recordings.find(conversation=Bundle(source).trace.conversation))
            own = next((one for one in related if one.trace_id == entry.trace_id), None)
            with own.locked("send") if own else nullcontext():  # After its last turn's upload.
                self._send(source, own, related)
            entry.path.unlink(missing_ok=True)

    def _deliver_chain(self, recording: Recording) -> None:
        chain = Chain(recording)
        with recording.locked("send"), ExitStack() as opened:
            entries = chain.entries()
            bundle = opened.enter_context(chain.joined(entries))
            if not bundle or recording.disconnected or spool.entries(recording.trace_id):
                return
            source = opened.enter_context(tempfile.TemporaryFile(dir=recording.folder))
            bundle.write(source)
            related = list(recordings.find(conversation=recording.conversation))
            self._send(source, recording, related)
            chain.remove(entries)

    def _send(self, source: IO[bytes], own: Recording | None, related: list[Recording]) -> None:
        bundle = Bundle(source)
        trace = bundle.trace
        try:
            self._put(source, bundle, own, related)
            self.delivered += [] if trace.id in self.delivered else [trace.id]
            log.write(f"delivered {trace.id} revision {trace.revision}")
        except Forgotten as why:
            problems.record_dropped(trace.id, str(why))
            self.dropped.append(trace.id)
        except (Refused, TooLarge) as error:
            bundle.verify()  # The fault may be in this copy.
            if bundle.is_segment:
                raise _SegmentRefused(str(error), hint=error.hint) from None
            raise
        problems.clear(trace.id, "delivery")

    def _put(
        self, source: IO[bytes], bundle: Bundle, own: Recording | None, related: list[Recording]
    ) -> None:
        route = _HERE if own and own.disconnected else self._route(bundle.session)
        self._require_not_forgotten(bundle, route, related)
        with self._stream(route) as stream:
            _withdraw_first(stream, route, bundle.trace.id)
            if own and bundle.trace.running:
                Chain(own).remember_sending(bundle)
            # If this one breaks the stream, others go first next time.
            for entry in spool.entries(bundle.trace.id):
                with suppress(OSError):
                    os.utime(entry.path)
            receipt = _upload(stream, source, bundle)
            if own and bundle.link and not bundle.trace.running:
                _close_chain(own, bundle.link.chain, route == _own_route(bundle.session))
            if own and not receipt.extendable:
                bookmarks.refuse(own)
            if own and receipt.merged:
                with suppress(Damaged, NotFound):  # The stream's copy is then not to be had.
                    _scrub_merged(stream, bundle, own)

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
        return _HERE if self._to_local else _own_route(session)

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


def _close_chain(own: Recording, chain: str, has_its_end: bool) -> None:
    """Settle the turns that a stream got one by one, now that their end has been delivered."""
    if own.disconnected and not has_its_end and own.transcripts():  # They have all moved here.
        Chain(own).request_withdrawal(chain)
    Chain(own).confirm_end(chain)


def _withdraw(stream: Stream, request: Withdrawal) -> None:
    if not stream.withdraw(request):
        problem = f"{stream.name} is too old to withdraw a conversation, so it keeps those turns"
        hint = f"to delete the whole trace, run: wind forget {request.trace[:12]}"
        problems.record_refused_withdrawal(request.trace, WindError(problem, hint=hint))


def _withdraw_first(stream: Stream, route: Route, trace_id: str) -> None:
    """Send a trace's waiting withdrawals, since later lines would settle those that they name."""
    for path in spool.reports(spool.withdrawal_path(trace_id, "").stem):
        request = spool.read_report(path)
        if isinstance(request, Withdrawal) and _own_route(request.session) == route:
            _withdraw(stream, request)
            path.unlink(missing_ok=True)


def _own_route(session: Descriptor) -> Route:
    return session.stream, session.account


def _upload(stream: Stream, source: IO[bytes], bundle: Bundle) -> Receipt:
    sha256 = files.sha256(source)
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

    scrubber, folder = capture.informed_scrubber(recording, recalls=False), recording.folder
    with stream.open_bundle(sent.trace.id) as source, tempfile.TemporaryFile(dir=folder) as draft:
        held = Bundle(source)
        if held.trace.running and not sent.link:  # That would pass its running turns off as ended.
            return
        clean = bundles.merge(held, sent, draft, folder, packing.Rescrubber(scrubber))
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
    from wind.capture import capture, selecting

    recording = next((one for one in recordings.find() if one.trace_id == entry.trace_id), None)
    is_sound = isinstance(fault, _SegmentRefused)
    if recording and selecting.written(recording):
        capture.capture_again(recording, [] if is_sound else [entry.path], is_running=False)
    elif not is_sound:
        raise WindError(
            f"{fault}, and wind has no transcript to capture it from again",
            hint=f"delete {entry.path}; if the agent still has it, `wind import` takes it in",
        )
    if is_sound and entry.path.exists():
        _detach(entry)
    problems.clear(entry.trace_id, "delivery")
    return spool.entries(entry.trace_id)


def _detach(entry: Entry) -> None:
    """Make a segment into a bundle of its own, for the stream to merge with whatever it holds."""
    with entry.path.open("rb") as source:
        segment = Bundle(source)
        segment.link = segment.link and Link(segment.link.id, segment.link.chain)
        with spool.adding(entry.trace_id, entry.revision, drafts=entry.path.parent) as out:
            segment.write(out)
