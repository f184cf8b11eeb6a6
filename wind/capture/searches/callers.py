"""Identifies the caller: a person, or an agent whose transcript will hold whatever it reads."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from wind.agents import registry
from wind.model.manifest import Checkout, Manifest
from wind.model.records import LOCAL, Json
from wind.stream import choose
from wind.stream.base import Stream
from wind.stream.history import History
from wind.util import paths
from wind.util.errors import Refused, Unavailable, WindError, explain

if TYPE_CHECKING:
    from wind.capture.recordings import Recording

# Set in the sandboxes of Claude Code, Codex and Cursor.
_SANDBOX_VARIABLES = (
    "SANDBOX_RUNTIME",
    "CODEX_SANDBOX",
    "CODEX_SANDBOX_NETWORK_DISABLED",
    "CURSOR_SANDBOX",
)


class Caller(Struct):
    checkout: Checkout | None
    session: Manifest | None = None  # Set for an agent whose conversation is connected.
    recording: "Recording | None" = None
    meta: Json | None = None  # An MCP call's `_meta`; None from the shell.

    def open_stream(self, typed: str | None = None) -> Stream:
        if self.session is None:
            return choose.open_stream(choose.for_reading(typed, self.checkout))
        if typed is not None and choose.named(typed) != self.session.stream:
            raise WindError(
                "an agent reads only its own session's stream, since what it reads is sent there",
                hint="leave --stream out, or run this in a terminal of your own",
            )
        return choose.open_stream(self.session.stream, self.session.account, agent_of=self.session)

    def open_history(
        self, typed: str | None, on_failure: Callable[[str, WindError], None] = lambda *_: None
    ) -> History:
        """Open the stream and, only for a person who named none, the local store with it."""
        if typed is None and self.session is None and self.meta is None and is_person():
            name = choose.for_reading(None, self.checkout)
            if name != LOCAL and paths.store().exists():
                return History([name, LOCAL], choose.open_stream, on_failure)
        stream = self.open_stream(typed)
        return History([stream.name], lambda _: stream, on_failure)


def in_shell() -> Caller:
    checkout = Checkout.here()
    if not (named := _conversations_in_shell()):
        return Caller(checkout)
    return _agent(checkout, [recording for one in named for recording in _recordings_of(one)], None)


@contextmanager
def pointing_to_mcp(tool: str) -> Iterator[None]:
    """Send an agent whose sandbox stops a command to the MCP tool, which runs outside it."""
    try:
        yield
    except (Unavailable, Refused, OSError) as error:
        if not _is_sandboxed():
            raise
        raise Unavailable(
            str(explain(error)),
            hint=f"the agent's sandbox may be in the way: use wind's MCP tool `{tool}`, which runs"
            " outside it. If that is missing, the person can add it with `wind setup`",
        ) from None


def _is_sandboxed() -> bool:
    if any(map(os.environ.get, _SANDBOX_VARIABLES)):
        return True
    return not is_person() and not os.access(paths.home(), os.W_OK)


def is_person() -> bool:
    return not _conversations_in_shell()


def _conversations_in_shell() -> list[str]:
    named = (registry.hook_reader(name).conversation_in_shell() for name in registry.NAMES)
    return [one for one in named if one is not None] or _conversations_of_ancestors()


def _conversations_of_ancestors() -> list[str]:
    """Find the agent that runs this command, where a wrapper has dropped its variables.

    A terminal is a person's, though an editor with an agent in it may have opened it.
    """
    markers = [] if os.isatty(0) else [x.name.split(".") for x in paths.running().glob("*.*.*")]
    if not markers:
        return []
    import psutil

    ancestors = {str(parent.pid) for parent in psutil.Process().parents()}
    return [marker[-1] for marker in markers if marker[0] in ancestors]


def in_mcp(agent: str | None, launched_in: Path, meta: Json) -> Caller:
    agents = [registry.get(agent)] if agent else registry.every()
    named = [one.live.conversation_in_mcp(meta) for one in agents]
    checkout = Checkout.find(launched_in)
    caller = _agent(
        checkout, [recording for one in named for recording in _recordings_of(one)], meta
    )
    if (
        caller.recording is None
    ):  # The variable dates from this server's start; the agent may have moved on.
        caller = _agent(checkout, _recordings_of_parent(), meta)
    if caller.recording is None and caller.session and agent and not any(named):
        caller = _agent(checkout, _only_one_in_a_turn(caller.session.id, agent), meta)
    return caller


def _agent(checkout: Checkout | None, candidates: list["Recording"], meta: Json | None) -> Caller:
    """Build an agent's `Caller` from its running conversation, not its current directory."""
    going_on = [
        recording for recording in candidates if any(not run.ended for run in recording.runs())
    ]
    if not going_on:
        session = checkout.manifest() if checkout else None
        if session is None and any(recording.disconnected for recording in candidates):
            raise WindError(
                "this conversation's worktree was disconnected, so wind sends nothing more for it",
                hint="run this in a terminal of your own",
            )
        return Caller(checkout, session, None, meta)
    recording = max(going_on, key=lambda one: one.events()[-1].time)  # One agent can run another.
    worktree = recording.worktree()
    return Caller(
        Checkout.find(worktree) if worktree else None, recording.manifest, recording, meta
    )


def _recordings_of(conversation: str | None) -> list["Recording"]:
    from wind.capture import recordings

    if not re.fullmatch(r"[\w-]+", conversation or ""):
        return []
    return list(recordings.find(conversation=conversation or ""))


def _recordings_of_parent() -> list["Recording"]:
    markers = list(paths.running().glob(f"{os.getppid()}.*.*"))
    # A process that is in several conversations does not say which of them is calling.
    return _recordings_of(markers[0].name.rpartition(".")[2]) if len(markers) == 1 else []


def _only_one_in_a_turn(session: str, agent: str) -> list["Recording"]:
    from wind.capture import recordings

    busy = [
        recording
        for recording in recordings.find(session=session)
        if recording.agent_name == agent
        and any(
            not run.ended and any(e.kind == "prompt" for e in run.events)
            for run in recording.runs()
        )
    ]
    return busy if len(busy) == 1 else []
