"""Finds the trace to hand off, and those that it continues."""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from msgspec import Struct

from wind.agents import registry
from wind.capture.searches import callers
from wind.model import credentials
from wind.model.bundle import Bundle
from wind.model.events import Event
from wind.model.records import LOCAL, Descriptor, Listed, Shape, Trace
from wind.stream import choose
from wind.stream.base import Stream
from wind.util import paths
from wind.util.errors import NotFound, Unavailable, WindError

MAX_HOPS = 20


class Source(Struct):
    stream: Stream
    listed: Listed
    trace: Trace
    turn: int | None = None  # The last one to hand over; None for all.

    @classmethod
    def of(cls, stream: Stream, reference: str, turn: int | None = None) -> "Source":
        listed = stream.trace(reference)
        source = cls(stream, listed, msgspec.convert(listed.document, Trace))
        if not listed.retained:
            raise NotFound(
                f"the project of trace {source.short_id} retains no content",
                hint="`wind show` has its counts",
            )
        turns = source.shape.turns
        if turn and turns is not None and turn > turns:
            raise NotFound(f"there is no turn {turn}: it has {turns}", hint="leave --turn out")
        source.turn = None if turn == turns else turn
        return source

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
        name = self.stream.name
        return name == LOCAL or self.listed.owner == credentials.require(name).account

    @property
    def is_private(self) -> bool:
        return self.listed.session.visibility == "private"

    def is_readable_in(self, session: Descriptor) -> bool:
        """Tell whether all who can read the session's traces can read this one beside them."""
        is_wider = self.is_private and session.visibility != "private"
        return session.stream == self.stream.name and not is_wider

    @contextmanager
    def opened(self) -> Iterator[Bundle]:
        with self.stream.open_bundle(self.trace.id) as packed:
            bundle = Bundle(packed)
            if bundle.trace.revision != self.trace.revision:  # It is running, and has gone on.
                self.trace = bundle.trace
            yield bundle

    def events(self, bundle: Bundle) -> Iterator[Event]:
        agent = registry.for_harness(self.harness)
        if agent is None:
            problem = f"this wind cannot read the transcripts of {self.harness[:60]}"
            raise WindError(problem, hint="upgrade wind")
        return agent.read(bundle)


def find(reference: str, turn: int | None, typed_stream: str | None) -> Source:
    """Look in the stream that the command means, then in the person's others."""
    caller = callers.in_shell()
    first = caller.open_stream(typed_stream)
    others = [login.url for login in credentials.logins()] + [LOCAL] * paths.store().exists()
    failures: list[WindError] = []
    for name in dict.fromkeys([first.name, *(() if caller.session else others)]):
        try:
            stream = first if name == first.name else choose.open_stream(name)
            found = stream.trace(reference)
        except (NotFound, Unavailable) as error:
            failures.append(error)
        else:
            return Source.of(stream, found.document["id"], turn)
    raise next((one for one in failures if isinstance(one, Unavailable)), failures[0])


def lineage(source: Source) -> list[Source]:
    """List the traces that led to `source`, oldest first, and then itself.

    A trace does not hold the history that it was handed. The list stops short of one that cannot
    be read, and of a private one behind a shared one.
    """
    found = [source]
    while (earlier := found[0].shape.continues) and len(found) <= MAX_HOPS:
        try:
            parent = Source.of(source.stream, earlier, found[0].shape.continues_turn)
        except NotFound:
            break
        is_circle = any(one.trace.id == parent.trace.id for one in found)
        if is_circle or (parent.is_private and not source.is_private):
            break
        found.insert(0, parent)
    return found
