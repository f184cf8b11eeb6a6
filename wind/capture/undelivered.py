"""Reads the traces that wait in the spool, for the person whose they are."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from wind.capture import recordings, running_spool, spool
from wind.capture.recordings import Recording
from wind.capture.running_spool import Chain
from wind.model.bundle import Bundle
from wind.model.records import is_id

SHORTEST_PREFIX = 4


def has_turns(recording: Recording) -> bool:
    """Tell whether any of its finished turns has yet to reach its stream."""
    return bool(
        recording.is_pending() or spool.entries(recording.trace_id) or Chain(recording).entries()
    )


def find(reference: str | None, session: str | None) -> list[Recording]:
    """List the spooled conversations of `session` that `reference` fits, the latest first.

    Either may be None, for any.
    """
    found = running_spool.waiting()
    if ended := {entry.trace_id for entry in spool.entries()}:
        found |= {one.trace_id: one for one in recordings.find() if one.trace_id in ended}
    if reference is not None and not (len(reference) >= SHORTEST_PREFIX and is_id(reference)):
        return []
    fitting = [
        one
        for trace_id, one in found.items()
        if session in (None, one.session)
        and any(name.startswith(reference or "") for name in (trace_id, one.conversation))
    ]
    return sorted(fitting, key=lambda one: -max((x.time for x in one.events()), default=0))


@contextmanager
def opened(recording: Recording) -> Iterator[Bundle | None]:
    """Open what waits. It is a segment if the stream has the turns before it."""
    with ExitStack() as files:
        chain = Chain(recording)
        running, ended = files.enter_context(chain.joined(chain.entries())), None
        for entry in spool.entries(recording.trace_id):
            with suppress(FileNotFoundError):  # It has just been delivered.
                ended = Bundle(files.enter_context(entry.path.open("rb")))
        if ended and running and running.is_segment:
            ended.append(running)
            running = None
        yield running or ended
