"""Tracks the turns that searched, so that each is reported when it ends."""

import time
from pathlib import Path

import msgspec
from msgspec import Struct

from wind.capture.recordings import Recording
from wind.model.messages import hashed
from wind.util import files, locations


class Search(Struct):
    turn: str
    call: str | None
    by_subagent: bool
    time: float
    version: int = 1


def add(recording: Recording, turn: str, call: str | None, *, by_subagent: bool) -> None:
    path = recording.folder / locations.RECORDING_SEARCHES / f"{hashed(turn)}.waiting"
    if not path.with_suffix(".done").exists():
        files.append(
            path, msgspec.json.encode(Search(turn, call, by_subagent, time.time())) + b"\n"
        )


def waiting(recording: Recording) -> list[Path]:
    """List a file for each turn that searched and has not been reported yet."""
    return sorted((recording.folder / locations.RECORDING_SEARCHES).glob("*.waiting"))


def read(path: Path) -> list[Search]:
    try:
        return msgspec.json.Decoder(Search).decode_lines(path.read_bytes())
    except (FileNotFoundError, msgspec.DecodeError):
        return []


def claim(path: Path) -> bool:
    """Claim a turn for reporting. Only the first claim succeeds, so it is reported once."""
    try:
        path.with_suffix(".done").touch(mode=0o600, exist_ok=False)
        return True
    except FileExistsError:
        return False
    finally:
        path.unlink(missing_ok=True)
