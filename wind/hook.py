"""`wind hook AGENT [PID]`: decides whether an event may be recorded, and for which session.

The agent waits for this, so it imports next to nothing, and leaves the rest to a detached child.
"""

import os
import sys

from wind.util import fastjson, locations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from wind.agents.protocols import HookReader


def main(arguments: list[str]) -> "NoReturn":
    try:
        # Read even when unconnected, or the agent's write could fail on a closed pipe.
        payload = b"" if os.isatty(0) else sys.stdin.buffer.read()
        os.umask(0o077)
        pid = arguments[1] if arguments[1:] and arguments[1].isdigit() else os.getppid()
        _handle(arguments[0], int(pid), payload)
    finally:
        os._exit(0)  # Whatever happened, and without the interpreter's slow teardown.


def _handle(agent: str, parent: int, payload: bytes) -> None:
    reader: HookReader = __import__(f"wind.agents.{agent}.hook", fromlist=["parse"])
    pid = reader.agent_pid() or parent
    launched_in = reader.launch_directory()
    if launched_in and not _is_followed(pid, launched_in):  # Skip even parsing the payload.
        return
    try:
        fields = fastjson.loads(payload)
        parsed = reader.parse(fields)
        if parsed is None:
            return
        conversation, event = parsed
        if "belongs_to" in event:  # One agent can run another's hooks.
            _handle(event["belongs_to"], parent, payload)
            return
        named = event.pop("launched_in", None)
        is_checked, launched_in = bool(launched_in), launched_in or named or fields["cwd"]
        if is_checked or _is_followed(pid, launched_in):
            from wind.capture.hooks import routing

            routing.handle(agent, reader, pid, launched_in, conversation, event)
        elif named and _connected(fields.get("cwd") or named):
            from wind.capture import exclusions

            # It was launched elsewhere, and its turns will look like this worktree's.
            exclusions.add(conversation, exclusions.ELSEWHERE)
    except Exception as error:
        if _is_followed(pid, launched_in or os.getcwd()) and not locations.tracing_is_off():
            from wind.capture.hooks import recorder

            recorder.record_failure(agent, pid, error)


def _is_followed(pid: int, directory: str) -> bool:
    """Tell whether to record the process: it is connected, or was when it began.

    One that began connected is followed to its end, even if its worktree is removed.
    """
    return os.path.exists(f"{locations.home()}/{locations.RUNNING}/{pid}") or _connected(directory)


def _connected(directory: str) -> bool:
    checkout = locations.checkout(directory)
    return checkout is not None and locations.is_connected(checkout[1])
