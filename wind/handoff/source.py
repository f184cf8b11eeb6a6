"""Finds the trace to hand off, and those that it continues."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec
from msgspec import Struct

from wind.agents import registry
from wind.capture.searches import callers
from wind.model import credentials
from wind.model.bundle import Bundle
from wind.model.events import Event
from wind.model.records import LOCAL, Descriptor, Listed, Shape, Trace, is_id
from wind.stream import choose
from wind.stream.base import Stream
from wind.stream.history import History
from wind.util import paths
from wind.util.errors import NotFound, WindError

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
        return self.stream.name == LOCAL or self.listed.session.visibility == "private"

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
    """Look in the streams that `wind show` reads, and then in the person's others.

    For `wind up`, the stream that was typed is where the new session goes.
    """
    failures: list[WindError] = []
    usual = callers.in_shell().open_history(typed_stream, lambda _, error: failures.append(error))
    try:
        stream, listed = usual.find(reference)
    except NotFound:
        if failures:  # The trace may well be in the stream that did not answer.
            raise failures[0] from None
        if not (others := _other_streams(usual.names)).names:
            raise
        stream, listed = others.find(reference)
    return Source.of(stream, listed.document["id"], turn)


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
    earlier, turn = child.shape.continues or "", child.shape.continues_turn
    if not is_id(earlier):
        return None
    with suppress(NotFound):
        parent = Source.of(child.stream, earlier, turn)
        return parent if source.is_private or not parent.is_private else None
    if source.stream.name == LOCAL and (servers := _other_streams([LOCAL])).names:
        with suppress(NotFound):
            return Source.of(servers.find(earlier)[0], earlier, turn)
    return None


def _other_streams(asked: list[str]) -> History:
    """Open the person's remaining streams. An agent has none: it reads only its session's."""
    names = [login.url for login in credentials.logins()] + [LOCAL] * paths.store().exists()
    others = [name for name in names if name not in asked] if callers.is_person() else []
    return History(others, choose.open_stream, lambda *_: None)
