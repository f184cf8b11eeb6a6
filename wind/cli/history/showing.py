"""Finds the trace that `wind show` prints: in a stream, or still in the spool."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial

from wind.capture import recordings, sweep, undelivered, workers
from wind.capture.searches import callers
from wind.cli.history import reading
from wind.model.api import Listed
from wind.model.bundle import Bundle
from wind.model.manifest import Checkout
from wind.stream import choose
from wind.stream.base import Stream
from wind.stream.history import History
from wind.util.errors import NotFound, Refused


@dataclass
class Shown:
    listed: Listed
    stream: Stream | None  # None if it is in the spool.
    place: str  # Empty where there is only one that it could be in.
    open: Callable[[], AbstractContextManager[Bundle]]

    def may_go_on(self) -> bool:
        """Tell whether more turns may come. Cursor's conversations end after every turn."""
        document = self.listed.document
        here = recordings.find(session=document["session"], conversation=document["conversation"])
        last_runs = [runs[-1] for one in here if (runs := one.runs())]
        if any(not run.ended and not sweep.is_alive(run) for run in last_runs):
            workers.start().wait()  # It was killed, and nothing else may notice.
        is_open = (not x.ended or x.events[-1].ends for x in last_runs if sweep.is_alive(x))
        return bool(document.get("running")) or any(is_open)


def find(reference: str | None, stream: str | None) -> Shown:
    history = reading.history(stream)
    if waiting := _in_spool(reference, history, is_named=stream is not None):
        return waiting
    source, listed = history.find(reference or _newest(history).document["id"])
    place = choose.describe(source.name) if history.is_combined else ""
    return Shown(listed, source, place, partial(_opened, source, listed.document["id"]))


def _in_spool(reference: str | None, history: History, *, is_named: bool) -> Shown | None:
    own = callers.in_shell().session
    if own is None and not callers.is_person():
        return None
    checkout = Checkout.here()
    manifest = own or (checkout.manifest() if checkout and not reference else None)
    found = (
        undelivered.find(reference, manifest.id if manifest else None)
        if reference or manifest
        else []
    )
    found = [one for one in found if not is_named or one.manifest.stream == history.names[0]]
    if reference and found[1:]:
        ids = " or ".join(one.trace_id for one in found[:2])
        raise Refused(f"{reference} fits more than one trace", hint=f"give {ids}")
    if found and (listed := undelivered.listed(found[0])):
        place = f"the spool, on its way to {choose.describe(found[0].manifest.stream)}"
        return Shown(listed, None, place, partial(undelivered.whole, found[0], history))
    return None


@contextmanager
def _opened(source: Stream, trace_id: str) -> Iterator[Bundle]:
    with source.open_bundle(trace_id) as packed:
        yield Bundle(packed)


def _newest(history: History) -> Listed:
    checkout = Checkout.here()
    manifest = checkout and checkout.manifest()
    session = manifest.id if manifest and manifest.stream == history.names[0] else None
    if found := history.newest(session):
        return found
    where = "this worktree's session" if session else choose.describe(history.names[0])
    raise NotFound(
        f"there is no trace in {where} yet",
        hint="a trace begins when the agent finishes a turn; `wind doctor` checks the hooks",
    )
