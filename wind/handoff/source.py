"""Finds the trace to hand off, and those that it continues."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial

import msgspec
from msgspec import Struct, structs

from wind.agents import registry
from wind.capture import undelivered
from wind.capture.searches import callers
from wind.model import credentials
from wind.model.api import Listed
from wind.model.bundle import Bundle
from wind.model.events import Event
from wind.model.records import LOCAL, Descriptor, Shape, Trace
from wind.stream import choose
from wind.stream.base import Stream
from wind.stream.history import History
from wind.util import paths
from wind.util.errors import NotFound, Refused, Unavailable, WindError

MAX_HOPS = 20


class Source(Struct):
    stream: str  # Where it is, or where it is going if it waits in the spool.
    listed: Listed
    trace: Trace
    open: Callable[[], AbstractContextManager[Bundle]]
    is_spooled: bool = False
    turn: int | None = None  # The last one to hand over; None for all.

    @classmethod
    def of(cls, stream: Stream, listed: Listed) -> "Source":
        trace = msgspec.convert(listed.document, Trace)
        if not listed.retained:
            problem = f"the project of trace {trace.id[:10]} retains no content"
            raise NotFound(problem, hint="`wind show` has its counts")
        return cls(stream.name, listed, trace, partial(_stored, stream, trace.id))

    def up_to(self, turn: int | None) -> "Source":
        turns = self.shape.turns
        if turn and turns is not None and turn > turns:
            raise NotFound(f"there is no turn {turn}: it has {turns}", hint="leave --turn out")
        return structs.replace(self, turn=None if turn == turns else turn)

    @property
    def short_id(self) -> str:
        return self.trace.id[:10]

    @property
    def shape(self) -> Shape:
        return self.trace.metadata.provenance.session or Shape()

    @property
    def harness(self) -> str:
        return self.trace.metadata.provenance.harness.name

    @property
    def is_own(self) -> bool:
        owner = self.listed.owner
        return owner == LOCAL or owner == credentials.require(self.stream).account

    @property
    def is_private(self) -> bool:
        return self.stream == LOCAL or self.listed.session.visibility == "private"

    def is_open_to(self, session: Descriptor) -> bool:
        """Tell whether all who can read the session's traces can read this one beside them."""
        is_wider = self.is_private and session.visibility != "private"
        return session.stream == self.stream and not is_wider

    @contextmanager
    def opened(self) -> Iterator[Bundle]:
        with self.open() as bundle:
            if bundle.is_segment:
                problem = f"the earlier turns of trace {self.short_id} are on {self.stream}"
                raise Unavailable(problem, hint="try again when that can be reached")
            if bundle.trace.revision != self.trace.revision:  # It is running, and has gone on.
                self.trace = bundle.trace
            yield bundle

    def events(self, bundle: Bundle) -> Iterator[Event]:
        agent = registry.for_harness(self.harness)
        if agent is None:
            problem = f"this wind cannot read the transcripts of {self.harness[:60]}"
            raise WindError(problem, hint="upgrade wind")
        return agent.read(bundle)


def find(reference: str, typed_stream: str | None) -> Source:
    """Look where `wind show` does, and then in the person's other streams.

    For `wind up`, the stream that was typed is where the new session goes.
    """
    failures: list[WindError] = []
    usual = callers.in_shell().open_history(typed_stream, lambda _, error: failures.append(error))
    try:
        return in_spool(reference) or Source.of(*usual.find(reference))
    except NotFound:
        if failures:  # The trace may well be in the stream that did not answer.
            raise failures[0] from None
        with suppress(NotFound, Unavailable):
            if (others := _other_streams(usual.names)).names:
                return Source.of(*others.find(reference))
        raise


def lineage(source: Source) -> list[Source]:
    """List the traces that led to `source`, oldest first, and then itself.

    A trace does not hold the history that it was handed, so that is read from where it came.
    """
    found = [source]
    while len(found) <= MAX_HOPS and (parent := _parent(found[0], source)):
        if any(one.trace.id == parent.trace.id for one in found):
            break
        found.insert(0, parent)
    return found


def _parent(child: Source, source: Source) -> Source | None:
    """Find the trace that `child` continues, if all who can read `source` may read it too."""
    earlier = child.shape.continues or ""
    if not re.fullmatch("[0-9a-f]{32}", earlier):  # The start of an id could fit another trace.
        return None
    try:
        parent = find(earlier, child.stream).up_to(child.shape.continues_turn)
    except NotFound:
        return None
    if source.stream == LOCAL:
        return parent
    is_as_open = parent.stream == source.stream and (source.is_private or not parent.is_private)
    return parent if is_as_open else None


def in_spool(reference: str) -> Source | None:
    """Find a trace of the person's that its stream does not have yet, such as a running one."""
    waiting = undelivered.find(reference, None) if callers.is_person() else []
    if waiting[1:]:
        ids = " or ".join(one.trace_id for one in waiting[:2])
        raise Refused(f"{reference} fits more than one trace", hint=f"give {ids}")
    if not (waiting and (listed := undelivered.listed(waiting[0]))):
        return None
    name = waiting[0].manifest.stream
    try:  # Its owner may have changed who can read it.
        listed.session = choose.open_stream(name).session(listed.session.id)
    except NotFound:
        pass
    except Unavailable:
        listed.session.visibility = "private"
    opener = partial(undelivered.whole, waiting[0], _history([name]))
    return Source(name, listed, msgspec.convert(listed.document, Trace), opener, is_spooled=True)


@contextmanager
def _stored(stream: Stream, trace: str) -> Iterator[Bundle]:
    with stream.open_bundle(trace) as packed:
        yield Bundle(packed)


def _other_streams(asked: list[str]) -> History:
    """Open the person's remaining streams. An agent has none: it reads only its session's."""
    names = [login.url for login in credentials.logins()] + [LOCAL] * paths.store().exists()
    return _history([name for name in names if name not in asked] if callers.is_person() else [])


def _history(names: list[str]) -> History:
    return History(names, choose.open_stream, lambda *_: None)
