"""Marks: which turns have searched, and so are to be reported when they end."""

import time
from pathlib import Path

import msgspec
from msgspec import Struct

from wind.capture.recordings import Note
from wind.model.messages import hashed
from wind.util import files, locations


class Mark(Struct):
    turn: str
    call: str | None
    by_subagent: bool
    time: float
    version: int = 1


def add(note: Note, turn: str, call: str | None, *, by_subagent: bool) -> None:
    path = note.folder / locations.NOTE_MARKS / f"{hashed(turn)}.waiting"
    if not path.with_suffix(".done").exists():
        files.append(path, msgspec.json.encode(Mark(turn, call, by_subagent, time.time())) + b"\n")


def waiting(note: Note) -> list[Path]:
    """One file for each marked turn."""
    return sorted((note.folder / locations.NOTE_MARKS).glob("*.waiting"))


def read(path: Path) -> list[Mark]:
    try:
        return msgspec.json.Decoder(Mark).decode_lines(path.read_bytes())
    except (FileNotFoundError, msgspec.DecodeError):
        return []


def claim(path: Path) -> bool:
    """True for exactly one caller, ever: a turn is reported once."""
    try:
        path.with_suffix(".done").touch(mode=0o600, exist_ok=False)
        return True
    except FileExistsError:
        return False
    finally:
        path.unlink(missing_ok=True)
