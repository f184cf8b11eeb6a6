"""Finds the agent's own key again at capture time, without ever saving it.

A key that matches no scrub rule can be removed only by its value, and the process that captures a
killed or resumed conversation may not have that. So a worker that has it records where the
transcript holds it, and the capture reads it from there.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterator

from msgspec import Struct, field

from wind.agents.transcripts import Selection
from wind.capture.recordings import Recording
from wind.util import files, formats, paths

_SAVED = "key-places.json"
_SHORTEST = 4
_IDENTIFYING_BYTES = 100


class _Place(Struct, frozen=True):
    """A key's position in a line. A digest names the line, as its number varies by capture."""

    line: str
    start: int
    end: int


class _Saved(Struct):
    version: int = 1
    places: list[_Place] = field(default_factory=list)
    unplaced: list[str] = field(default_factory=list)  # Variables whose key has not appeared.
    searched: dict[str, int] = field(default_factory=dict)  # Each file's size at that search.


def in_environment(names: tuple[str, ...]) -> dict[str, str]:
    return {name: value for name in names if (value := os.environ.get(name, "").strip())}


def track(recording: Recording, transcript: Callable[[], Selection | None]) -> None:
    """Record where the transcript holds each key that no rule would know by its shape."""
    keys = in_environment(recording.agent.key_variables())
    shapeless = {name: key for name, key in keys.items() if _is_shapeless(key)}
    if not shapeless:
        return
    selection = transcript() or Selection([], partial=False)
    found = {name: _find(selection, key) for name, key in shapeless.items()}
    with recording.locked("known"):
        places = list(dict.fromkeys([*_load(recording).places, *filter(None, found.values())]))
        unplaced = [name for name, place in found.items() if place is None]
        sizes = {part.name: part.size for part in selection.parts}
        formats.write_json(recording.folder / _SAVED, _Saved(1, places, unplaced, sizes))


def recover(recording: Recording, transcript: Callable[[], Selection | None]) -> set[str]:
    """Read the keys back from where the recording's transcript holds them."""
    places = _load(recording).places
    selection = transcript() if places else None
    return {
        json.loads(b'"' + line[place.start : place.end] + b'"', strict=False)
        for position, line in (_lines(selection) if selection else ())
        for place in places
        if len(line) >= place.end and _name(position, line[: place.start]) == place.line
    }


def missing(recording: Recording, selection: Selection) -> str | None:
    """Name a variable that is unset here, if the lines that no worker searched mention it."""
    saved = _load(recording)
    for name in (name for name in saved.unplaced if not os.environ.get(name)):
        for part in selection.parts:
            offset, searched = 0, saved.searched.get(part.name, 0)
            for block in files.line_blocks(part.chunks()) if part.size > searched else ():
                if name.encode() in block[max(searched - offset, 0) :]:
                    return name
                offset += len(block)
    return None


def waive(recording: Recording) -> None:
    """Keep the keys' known places, and stop holding the capture back for the other keys."""
    path = recording.folder / _SAVED
    if path.exists():
        formats.write_json(path, _Saved(places=_load(recording).places))


def _is_shapeless(key: str) -> bool:
    from wind.scrub.scrubber import Scrubber

    return len(key) >= _SHORTEST and key in Scrubber(cache=paths.cache()).text(key)


def _find(selection: Selection, key: str) -> _Place | None:
    spelled = json.dumps(key, ensure_ascii=False)[1:-1].encode(errors="replace")
    for position, line in _lines(selection):
        if (start := line.find(spelled)) >= 0:
            return _Place(_name(position, line[:start]), start, start + len(spelled))
    return None


def _lines(selection: Selection) -> Iterator[tuple[str, bytes]]:
    for name in selection.names():
        yield from ((f"{name}:{n}", line) for n, line in enumerate(selection.lines(name)))


def _name(position: str, beginning: bytes) -> str:
    """Hash a line's identity: its text before the key or, if that is short, its position.

    Plain output can begin with the key, but it is captured whole, so its position is stable.
    """
    identifier = (
        beginning if len(beginning) >= _IDENTIFYING_BYTES else position.encode(errors="replace")
    )
    return hashlib.sha256(identifier).hexdigest()


def _load(recording: Recording) -> _Saved:
    return formats.read_json(recording.folder / _SAVED, _Saved, hint="delete it") or _Saved()
