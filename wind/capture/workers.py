"""Starts a worker, and waits for those that run. They share one lock until they exit."""

import fcntl
import subprocess

from wind.util import files, locations, paths


def start() -> "subprocess.Popen[bytes]":
    null = subprocess.DEVNULL
    files.private_dir(paths.sessions())
    paths.workers_lock().touch(0o600)
    with paths.workers_lock().open() as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)  # Taken here, so that it counts as running at once.
        return subprocess.Popen(
            locations.own_command("worker"),
            stdin=null,
            stdout=null,
            stderr=null,
            pass_fds=[lock.fileno()],
            start_new_session=True,
        )


def wait(timeout: float) -> bool:
    """Return whether all have exited within `timeout` seconds."""
    if not paths.workers_lock().exists():
        return True
    with files.locked(paths.workers_lock(), timeout) as idle:
        return idle
