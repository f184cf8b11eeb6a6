"""Records at which hooks the secret values were saved, and when the .env files had last changed.

A hook leaves an empty marker file, and its worker removes that once the values are saved. Most
prompts need only this module, so it imports little.
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from wind.scrub import dotenv
from wind.util import files, locations

_SAVED = "observed.json"
_SCANS = "scans.txt"


class EnvFiles(NamedTuple):
    changed: dict[str, float]  # When each file last changed.
    last_change: float  # No such file has changed, come or gone after this.


class Scan(NamedTuple):
    """The values of the .env files are saved as they were from `last_change` to a hook's `time`."""

    last_change: float
    time: float  # Last, so that a torn line claims less.

    def covers(self, since: float, until: float) -> bool:
        return self.last_change < since and until <= self.time


class Marker(NamedTuple):
    path: Path
    pid: int
    time: float


class Observed(NamedTuple):
    processes: list[int]  # The processes whose variables are saved.
    env_files: dict[str, float]  # As they were when their values were last saved.
    version: int = 1


def env_files(worktree: Path) -> EnvFiles:
    folders: list[str] = []
    changed = {str(path): _changed_at(path) for path in dotenv.env_files(worktree, folders)}
    # A file that has come and gone shows only in its folder's time.
    return EnvFiles(changed, max([*changed.values(), *map(_changed_at, folders)]))


def settle_if_unchanged(folder: str, event: dict[str, Any]) -> bool:
    """Tell whether the event's values are saved already, and if so record that."""
    observed = load(Path(folder))
    if event["pid"] not in observed.processes or "worktree" not in event:
        return False
    with suppress(Exception):  # The worker meets the same failure, and logs it.
        if (present := env_files(Path(event["worktree"]))).changed == observed.env_files:
            _record(Path(folder), event, present)
            return True
    return False


def settle(folder: Path, event: dict[str, Any], present: EnvFiles | None) -> None:
    """Record that the event's values are saved. `present` is None if its worktree is gone."""
    before = load(folder)
    processes = sorted({*before.processes, event["pid"]})
    after = Observed(processes, present.changed if present else before.env_files)
    if after != before:
        files.write(folder / _SAVED, json.dumps(after._asdict()).encode())
    _record(folder, event, present)


def reset(folder: Path) -> None:
    """Clear the record of what is saved, as when the saved values have been dropped."""
    (folder / _SAVED).unlink(missing_ok=True)


def waive(folder: Path, until: float) -> None:
    """Let nothing that happened up to `until` hold back a capture."""
    if Scan(0, until) not in scans(folder):
        _add_scan(folder, Scan(0, until))
    for marker in markers(folder, until):
        marker.path.unlink(missing_ok=True)


def markers(folder: Path, until: float) -> list[Marker]:
    """List the hooks up to `until` whose values no worker has saved."""
    names = (name for name in os.listdir(folder) if name.startswith(locations.UNOBSERVED))
    found = (Marker(folder / x, int(x.split("-")[1]), float(x.split("-")[2])) for x in names)
    return [marker for marker in found if marker.time <= until]


def scans(folder: Path) -> list[Scan]:
    found = []
    for line in (locations.read(str(folder / _SCANS)) or b"").splitlines():
        with suppress(ValueError, TypeError):  # A full disk or a power cut tears a line.
            found.append(Scan(*map(float, line.split())))
    return found


def load(folder: Path) -> Observed:
    try:
        saved = json.loads((folder / _SAVED).read_bytes())
        return Observed(saved["processes"], saved["env_files"])
    except (
        OSError,
        ValueError,
        TypeError,
        KeyError,
    ):  # Then nothing counts as saved: the safe side.
        return Observed([], {})


def _record(folder: Path, event: dict[str, Any], present: EnvFiles | None) -> None:
    if present:
        _add_scan(folder, Scan(present.last_change, event["time"]))
    (folder / f"{locations.UNOBSERVED}{event['pid']}-{event['time']}").unlink(missing_ok=True)


def _add_scan(folder: Path, scan: Scan) -> None:
    with suppress(OSError):  # With fewer scans, more is held back.
        files.append(folder / _SCANS, f"\n{scan.last_change} {scan.time}".encode())


def _changed_at(path: str | Path) -> float:
    try:
        return max(os.stat(path).st_ctime, os.lstat(path).st_ctime)
    except (FileNotFoundError, NotADirectoryError, PermissionError):  # Its folder's time tells.
        return 0
