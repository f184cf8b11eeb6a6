"""Tells whether the secret values at every hook were saved, or can still be gathered.

A hook leaves an empty marker file, and its worker removes that once the values are saved. A later
worker can clear a leftover marker, if the same process's variables have been saved and no .env file
has changed since. Most prompts need only this module, so it imports little.
"""

import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from wind.scrub import dotenv
from wind.util import files, locations

_SAVED = "observed.json"

EnvFiles = dict[str, float]  # When each last changed.


class Observed(NamedTuple):
    processes: list[int]  # The processes whose variables are saved.
    env_files: EnvFiles  # As they were when their values were last saved.
    changed_at: float  # No .env file is known to have changed, come or gone after this.
    version: int = 1


def env_files(worktree: Path) -> EnvFiles:
    found = {}
    for path in dotenv.env_files(worktree):
        with suppress(FileNotFoundError):
            found[str(path)] = max(path.stat().st_ctime, path.lstat().st_ctime)
    return found


def settle_if_unchanged(folder: str, event: dict[str, Any]) -> bool:
    """Tell whether the event's values are saved already, and if so remove its marker."""
    observed = _load(Path(folder))
    if event["pid"] not in observed.processes or "worktree" not in event:
        return False
    with suppress(Exception):  # The worker meets the same failure, and logs it.
        if env_files(Path(event["worktree"])) == observed.env_files:
            _marker(Path(folder), event).unlink(missing_ok=True)
            return True
    return False


def settle(folder: Path, event: dict[str, Any], present: EnvFiles | None) -> None:
    """Record that the event's values are saved. `present` is None if its worktree is gone."""
    before = _load(folder)
    after = before._replace(processes=sorted({*before.processes, event["pid"]}))
    if present is not None:
        after = after._replace(env_files=present, changed_at=_changed_at(before, present))
    if after != before:
        files.write(folder / _SAVED, json.dumps(after._asdict()).encode())
    _marker(folder, event).unlink(missing_ok=True)
    for marker, gap in _gaps(folder, present, event["time"]):
        if gap is None:
            marker.unlink(missing_ok=True)


def missing(folder: Path, worktree: Path | None, until: float) -> str | None:
    """Describe the values up to `until` that can no longer be gathered, if there are any."""
    if not _markers(folder, until):
        return None
    gaps = _gaps(folder, env_files(worktree) if worktree else None, until)
    return next((gap for _, gap in gaps if gap), None)


def reset(folder: Path) -> None:
    """Clear the record of what is saved, as when the saved values have been dropped."""
    (folder / _SAVED).unlink(missing_ok=True)


def waive(folder: Path, until: float) -> None:
    """Remove the markers of the hooks up to `until`, so that they hold back no capture."""
    for marker, _, _ in _markers(folder, until):
        marker.unlink(missing_ok=True)


def _gaps(
    folder: Path, present: EnvFiles | None, until: float
) -> Iterator[tuple[Path, str | None]]:
    observed = _load(folder)
    for marker, pid, when in _markers(folder, until):
        if pid not in observed.processes:
            yield marker, "the agent's secret variables could not be saved while it ran"
        elif present is None:
            yield marker, "its .env files could not be read at one turn, and its worktree is gone"
        elif _changed_at(observed, present) >= when:
            yield marker, "its .env files could not be read at one turn, and have changed since"
        else:
            yield marker, None


def _changed_at(observed: Observed, present: EnvFiles) -> float:
    if observed.env_files.keys() - present.keys():  # A deletion has no time of its own.
        return time.time()
    return max([observed.changed_at, *present.values()])


def _marker(folder: Path, event: dict[str, Any]) -> Path:
    return folder / f"{locations.UNOBSERVED}{event['pid']}-{event['time']}"


def _markers(folder: Path, until: float) -> list[tuple[Path, int, float]]:
    names = (name for name in os.listdir(folder) if name.startswith(locations.UNOBSERVED))
    found = [(folder / name, int(name.split("-")[1]), float(name.split("-")[2])) for name in names]
    return [(marker, pid, when) for marker, pid, when in found if when <= until]


def _load(folder: Path) -> Observed:
    try:
        return Observed(**json.loads((folder / _SAVED).read_bytes()))
    except (OSError, ValueError, TypeError):  # Then nothing counts as saved, which is safe.
        return Observed([], {}, 0)
