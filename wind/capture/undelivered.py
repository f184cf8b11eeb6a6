"""Reads the traces that wait in the spool, for the person whose they are."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from wind.capture import recordings, running_spool, spool
from wind.capture.recordings import Recording
from wind.capture.running_spool import Chain
from wind.merge import documents
from wind.model.api import Listed, SessionInfo
from wind.model.bundle import Bundle
from wind.model.records import LOCAL, is_id
from wind.stream.history import History
from wind.util.errors import WindError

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
        if ended and running and running.follows(ended):
            ended.append(running)
            running = None
        yield running or ended


def listed(recording: Recording) -> Listed | None:
    """Describe what waits as a stream would, or return None if it has just been delivered."""
    with opened(recording) as bundle:
        if bundle is None:
            return None
        its = bundle.session
        session = SessionInfo(its.id, its.title, its.visibility, its.project, "", its.issue)
        return Listed(bundle.document, session, LOCAL, "")


@contextmanager
def whole(recording: Recording, history: History) -> Iterator[Bundle]:
    """Open what waits, after the earlier turns if the stream has those."""
    with opened(recording) as waiting, ExitStack() as files:
        if waiting and not waiting.is_segment:
            yield waiting
            return
        earlier = None
        with suppress(*[WindError] if waiting else []):
            source, _ = history.find(recording.trace_id)
            earlier = Bundle(files.enter_context(source.open_bundle(recording.trace_id)))
        # It may have just been delivered.
        if waiting and earlier and _turns(earlier) < _turns(waiting):
            earlier.append(waiting)
        if bundle := earlier or waiting:
            yield bundle


def _turns(bundle: Bundle) -> int:
    return documents.turns(bundle.trace.metadata)
