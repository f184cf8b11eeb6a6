"""Finds or starts the local store's viewer. It imports none of what the viewer needs."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

import wind
from wind.util import files, locations, paths
from wind.util.errors import WindError


class Running(Struct):
    """The viewer's state file. It holds a lock on it, and stops if it is deleted or replaced."""

    url: str
    pid: int
    wind: str


def state_path() -> Path:
    return paths.home() / "viewer.json"


def ensure() -> str:
    """Start the viewer if need be, and return its URL with the secret prefix."""
    with files.holding(paths.home() / ".viewer.lock"):
        running = _running()
        if running is None or running.wind != wind.__version__:
            _start()
            running = _running()
    if running is None:
        raise WindError("the viewer did not start", hint="run `wind viewer` to see why")
    return running.url


def stop() -> bool:
    was_running = _running() is not None
    state_path().unlink(missing_ok=True)
    return was_running


def _running() -> Running | None:
    """Find the running viewer by its lock, since a dead one's port may be anyone's by now."""
    with suppress(FileNotFoundError, msgspec.MsgspecError), state_path().open("rb") as state:
        if not files.acquire(state.fileno(), 0):
            os.utime(state.fileno())  # It counts as a visit, so the viewer does not exit just now.
            return msgspec.json.decode(state.read(), type=Running)
    return None


def _start() -> None:
    process = subprocess.Popen(
        locations.own_command("viewer"),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd="/",  # It must keep no worktree in use.
        env=os.environ | {"WIND_HOME": str(paths.home().absolute())},
        start_new_session=True,
    )
    assert process.stdout
    with process.stdout:
        process.stdout.readline()  # Returns once it listens, or has died.
