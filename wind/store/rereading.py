"""Reads the local store's outdated traces again, in a process that exits when it is done.

No server looks after that store, so whichever command opens it starts the process.
"""

import os
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path

from wind.agents import registry
from wind.store.database import Store
from wind.store.schema import traces
from wind.store.search import index
from wind.util import files, locations, log

ATTEMPTS = 3  # A trace that ends the process this often is passed over, so the others get a turn.
REST_SECONDS = 3600  # Before another try at what could not be read.


def start_if_due(store: Store) -> None:
    if not _any_outdated(store):
        return
    with suppress(OSError):  # In an agent's sandbox, the store's folder may be read-only.
        with files.locked(_state(store, "lock"), 0) as is_free:
            if not is_free or _is_resting(store):
                return
        import subprocess

        null = subprocess.DEVNULL
        subprocess.Popen(
            locations.own_command("reread"),
            stdin=null,
            stdout=null,
            stderr=null,
            cwd="/",
            env={**os.environ, "WIND_HOME": locations.home()},
            start_new_session=True,
        )


def run(store: Store) -> None:
    """Try each outdated trace once, unless another process is doing so."""
    from wind.store import backlog

    with files.locked(_state(store, "lock"), 1) as ours:  # A command may be testing the lock.
        if not ours or _is_resting(store):
            return
        journal = _state(store, "attempts")
        attempts = Counter(journal.read_bytes().split() if journal.exists() else ())
        for row in backlog.outdated(store):
            if attempts[b"%d" % row] < ATTEMPTS:
                files.append(journal, b"%d\n" % row)
                log.best_effort(
                    f"reading trace row {row} again",
                    partial(backlog.index_trace, store, row, wait=True),
                )
        if _any_outdated(store):
            files.write(_state(store, "resting"), b"%d" % registry.READER_VERSION)
        journal.unlink(missing_ok=True)


def _any_outdated(store: Store) -> bool:
    return store.row(traces.select(traces.id).where(index.is_outdated())) is not None


def _is_resting(store: Store) -> bool:
    path = _state(store, "resting")
    if not (path.exists() and path.read_bytes() == b"%d" % registry.READER_VERSION):
        return False
    return abs(time.time() - path.stat().st_mtime) < REST_SECONDS


def _state(store: Store, name: str) -> Path:
    return store.folder / "rereading" / name
