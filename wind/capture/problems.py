"""Records why a trace is held up, to show at the next start, since workers have no terminal."""

import time
from pathlib import Path
from typing import Literal

from msgspec import Struct

from wind.capture import running_spool, spool, workers
from wind.util import formats, locations, log, paths
from wind.util.errors import WindError

FAILED_HOOK_SECONDS = 7 * 24 * 3600
_UNTRIED = "it is waiting to be sent"

Stage = Literal["capture", "delivery"]


class Problem(Struct):
    trace_id: str
    stage: Stage
    problem: str
    hint: str
    version: int = 1


class FailedHook(Struct):
    agent: str
    cause: str
    time: float  # Of the latest such failure.
    record: Path


_unwritten: dict[Path, Problem] = {}  # Kept in memory, to report even on a full disk.


def record(trace_id: str, stage: Stage, error: WindError) -> None:
    log.write(f"{stage} of {trace_id} failed: {type(error).__name__}")
    _write(_path(trace_id, stage), Problem(trace_id, stage, _valid(str(error)), _valid(error.hint)))


def record_stuck(trace_id: str) -> None:
    """Record a slow capture as a problem in this process only, since it may yet finish."""
    why, hint = "its capture is still going on, or is stuck", "later, run: wind flush"
    _unwritten[_path(trace_id, "capture")] = Problem(trace_id, "capture", why, hint)


def clear(trace_id: str, stage: Stage) -> None:
    _unwritten.pop(_path(trace_id, stage), None)
    _path(trace_id, stage).unlink(missing_ok=True)


def current() -> list[Problem]:
    found = {path: _read(path) for path in sorted(paths.problems().glob("*.json"))} | _unwritten
    return [problem for problem in found.values() if problem]


def held_up() -> list[Problem]:
    """List every trace that is not yet in its stream, with the reason where one is known."""
    waiting = spool.waiting()
    unsent = waiting | running_spool.waiting().keys()
    known = [p for p in current() if p.stage == "capture" or p.trace_id in unsent]
    unexplained = sorted(waiting - {problem.trace_id for problem in known})
    return known + [
        Problem(trace_id, "delivery", _UNTRIED, "run: wind flush") for trace_id in unexplained
    ]


def stalled() -> list[Problem]:
    """List the traces that are held up, less those that a worker is about to deliver."""
    found = held_up()
    tried = [one for one in found if one.problem != _UNTRIED]
    if found == tried or not workers.wait(0):
        return tried
    return [one for one in held_up() if one in found]  # A worker may have finished just now.


def failed_hooks() -> list[FailedHook]:
    """List the ways in which hooks have failed lately, and drop the older records."""
    found = []
    for path in sorted(paths.problems().glob(f"{locations.FAILED_HOOK}*")):
        agent, _, cause = path.name.removeprefix(locations.FAILED_HOOK).partition(".")
        failure = FailedHook(agent, cause, path.stat().st_mtime, path)
        if time.time() - failure.time < FAILED_HOOK_SECONDS:
            found.append(failure)
        else:
            path.unlink(missing_ok=True)
    return found


def record_dropped(trace_id: str, why: str) -> None:
    log.write(f"dropped {trace_id}: {why}")
    _write(_dropped_path(trace_id), Problem(trace_id, "delivery", why, ""))


def was_dropped(trace_id: str) -> bool:
    return _dropped_path(trace_id).exists()


def record_refused_withdrawal(trace_id: str, error: WindError) -> None:
    """Record it to be reported once, as a dropped trace is."""
    refused = Problem(trace_id, "delivery", str(error), error.hint)
    _write(paths.problems() / f"{trace_id}.withdrawal.dropped", refused)


def take_dropped() -> list[Problem]:
    """Return the traces dropped since the last call, so that each is reported once."""
    dropped = []
    for path in sorted(paths.problems().glob("*.dropped")):
        dropped.append(_read(path))
        path.unlink(missing_ok=True)
    return [one for one in dropped if one]


def _path(trace_id: str, stage: Stage) -> Path:
    return paths.problems() / f"{trace_id}.{stage}.json"


def _dropped_path(trace_id: str) -> Path:
    return paths.problems() / f"{trace_id}.dropped"


def _write(path: Path, problem: Problem) -> None:
    try:
        formats.write_json(path, problem)
        _unwritten.pop(path, None)
    except OSError:
        _unwritten[path] = problem


def _read(path: Path) -> Problem | None:
    return log.best_effort("a problem", lambda: formats.read_json(path, Problem, hint="delete it"))


def _valid(text: str) -> str:
    return text.encode(errors="replace").decode()
