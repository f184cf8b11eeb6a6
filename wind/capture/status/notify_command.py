"""Runs the person's `notify.command`, within its time limit."""

import json
import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from wind.capture.recordings import Recording
from wind.capture.status.state import State
from wind.model import config
from wind.model.manifest import Checkout
from wind.util import locations, log

_POLL_SECONDS = 0.05


def run(recording: Recording, state: State, last_message: str | None) -> None:
    settings, root = config.load().notify, recording.last_root()
    if root and settings.command:
        about = {"name": _name(root), "state": state, "last_message": last_message}
        line = json.dumps(about | {"path": str(root), "agent": recording.agent_name}) + "\n"
        _run_limited(settings.command, line.encode(), settings.timeout)


def _name(root: Path) -> str:
    """Name the worktree as `wind ls` does."""
    checkout = Checkout.find(root)
    if checkout and checkout.root == root:
        with suppress(OSError, ValueError, KeyError):
            return str(json.loads((checkout.git_dir / locations.WORKTREE).read_bytes())["name"])
    return root.name


def _run_limited(command: str, data: bytes, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    # Not in the worktree, where a relative path would run the repository's code.
    shell = subprocess.Popen(
        ["/bin/sh", "-c", command], stdin=subprocess.PIPE, cwd=Path.home(), start_new_session=True
    )
    with suppress(subprocess.TimeoutExpired):
        shell.communicate(data, timeout=seconds)
    while _is_left(shell.pid):  # What it put in the background has the same limit.
        if time.monotonic() >= deadline:
            _kill(shell.pid)
            log.write(f"notify.command was killed after {seconds:g} s")
            break
        time.sleep(_POLL_SECONDS)
    if (status := shell.wait()) > 0:
        log.write(f"notify.command exited with {status}")


def _is_left(group: int) -> bool:
    try:
        os.killpg(group, 0)
    except OSError:
        return False
    return True


def _kill(session: int) -> None:
    """Kill the processes of a session, and their children that have left it."""
    import psutil

    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if os.getsid(process.pid) == session:
                found += [process, *process.children(recursive=True)]
    with suppress(OSError):
        os.killpg(session, signal.SIGKILL)
    for process in found:
        with suppress(psutil.Error):
            process.kill()
