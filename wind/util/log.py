"""The workers' log, bounded in size. Only ids, counts and error types go in."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from wind.util import errors, files, paths

MAX_BYTES = 1_000_000

T = TypeVar("T")


def write(message: str) -> None:
    path = paths.logs() / "wind.log"
    stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    with suppress(OSError):
        files.append(path, f"{stamp} [{os.getpid()}] {message}\n".encode(errors="replace"))
        if path.stat().st_size > MAX_BYTES:
            path.replace(path.with_suffix(".log.1"))


def best_effort(what: str, probe: Callable[[], T]) -> T | None:
    """Run `probe`, and on any failure log it and return None.

    It is for work whose failure must cost a field, never the trace. Not for scrubbing.
    """
    try:
        return probe()
    except Exception as error:  # The type only: a message can quote a secret.
        write(f"skipped {what}: {errors.signature(error)}")
        return None
