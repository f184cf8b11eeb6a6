"""Starts a worker, and waits for those that run. Each shares one lock until it exits."""

import os
import subprocess

from wind.capture.hooks import recorder
from wind.util import files, locations, paths


def start() -> "subprocess.Popen[bytes]":
    null = subprocess.DEVNULL
    files.private_dir(paths.sessions())
    lock = recorder.share_lock(str(paths.workers_lock()))
    try:
        return subprocess.Popen(
            locations.own_command("worker"),
            stdin=null,
            stdout=null,
            stderr=null,
            pass_fds=[lock],
            start_new_session=True,
        )
    finally:
        os.close(lock)


def wait(timeout: float) -> bool:
    """Return whether all have exited within `timeout` seconds."""
    if not paths.workers_lock().exists():
        return True
    with files.locked(paths.workers_lock(), timeout) as idle:
        return idle
