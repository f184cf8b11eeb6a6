"""Finds the agent's own key again at capture time, without ever saving it.

A key that matches no scrub rule can be removed only by its value, and the process that captures a
killed or resumed conversation may not have that. So a worker that has it records where the
transcript holds it, and the capture reads it from there. For the lines that no such worker has
searched, a short checksum tells whether they could hold the key.
"""

import hashlib
import json
import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from msgspec import Struct, field, structs

from wind.agents.transcripts import Selection
from wind.capture.recordings import Recording
from wind.util import files, formats, paths

_SAVED = "key-places.json"
_SHORTEST = 4
_IDENTIFYING_BYTES = 100
# Too few bits to work the key out from, and enough that a megabyte seldom matches by chance.
_CHECKSUM_BITS, _CHECKSUM_BITS_A_BYTE = 24, 3

Transcript = Callable[[], Selection | None]


class _Place(Struct, frozen=True):
    """A key's position in a line. A digest names the line, as its number varies by capture."""

    line: str
    start: int
    end: int


class _Key(Struct):
    """A key that a process had, and that no rule would know by its shape."""

    variable: str
    pid: int = 0
    length: int = 0  # An earlier wind saved neither this nor the checksum.
    checksum: int = 0
    searched: dict[str, int] = field(default_factory=dict)  # Each file's size at the last search.

    def fits(self, spelled: bytes) -> bool:
        return (len(spelled), _checksum(spelled)) == (self.length, self.checksum)

    def value(self, others: Iterable[str] = ()) -> str | None:
        """Find the key in this process's environment, or among `others`."""
        own = os.environ.get(self.variable, "").strip()
        if not self.length:
            return own or None
        return next((one for one in (own, *others) if self.fits(_spelled(one))), None)

    def may_be_in(self, text: bytes) -> bool:
        """Tell whether `text` could hold the key. Beside its variable, it could be encoded."""
        starts = range(len(text) - self.length + 1 if self.length else 0)
        mask = _mask(self.length)
        return self.variable.encode() in text or any(
            zlib.crc32(text[at : at + self.length]) & mask == self.checksum for at in starts
        )


class _Saved(Struct):
    version: int = 1
    places: list[_Place] = field(default_factory=list)
    keys: list[_Key] = field(default_factory=list)  # Until their process's last capture.
    # What an earlier wind saved in place of `keys`.
    unplaced: list[str] = field(default_factory=list)
    searched: dict[str, int] = field(default_factory=dict)


def in_environment(names: tuple[str, ...]) -> dict[str, str]:
    return {name: value for name in names if (value := os.environ.get(name, "").strip())}


def remember(recording: Recording, pid: int) -> None:
    """Record which shapeless keys the agent's process has. It runs with the hook's environment."""
    for variable, value in in_environment(recording.agent.key_variables()).items():
        if _is_shapeless(value):
            key = _Key(variable, pid, len(_spelled(value)), _checksum(_spelled(value)))
            with _changing(recording) as saved:
                if key not in (structs.replace(one, searched={}) for one in saved.keys):
                    saved.keys.append(key)


def track(recording: Recording, transcript: Transcript) -> None:
    """Record where the transcript holds each remembered key that this process has too."""
    values = {value for key in _load(recording).keys if (value := key.value())}
    if not (values and (selection := transcript())):
        return
    found = [
        place
        for value in values
        if any(_find(_unsearched(recording, selection, value), value))
        for place in _find(selection, value)
    ]
    with _changing(recording) as saved:
        saved.places = list(dict.fromkeys([*saved.places, *found]))
        for key in (key for key in saved.keys if key.value() in values):
            key.searched = {part.name: part.size for part in selection.parts}


def _unsearched(recording: Recording, selection: Selection, value: str) -> Selection:
    searched = next((x.searched for x in _load(recording).keys if x.value() == value), {})
    starts = {name: min(size, searched.get(name, 0)) for name, size in selection.unchanged.items()}
    parts = [
        part.between(max(starts.get(part.name, 0) - 4 * len(value), 0), part.size)
        for part in selection.parts
        if starts.get(part.name) != part.size
    ]
    return structs.replace(selection, parts=parts)


def recover(recording: Recording, transcript: Transcript) -> set[str]:
    """Read the keys back from where the recording's transcript holds them."""
    places = _load(recording).places
    selection = transcript() if places else None
    return {
        _unspelled(line[place.start : place.end])
        for position, line in (_lines(selection) if selection else ())
        for place in places
        if len(line) >= place.end and _name(position, line[: place.start]) == place.line
    }


def missing(recording: Recording, transcript: Transcript) -> str | None:
    """Name the variable of a key that is not at hand, if lines that nobody searched may hold it."""
    absent = [key for key in _load(recording).keys if not key.value()]
    if not (absent and (selection := transcript())):
        return None
    recovered = recover(recording, lambda: selection)
    for key in (key for key in absent if not key.value(recovered)):
        for part in selection.parts:
            offset, searched = 0, key.searched.get(part.name, 0)
            for block in files.line_blocks(part.chunks()) if part.size > searched else ():
                if key.may_be_in(block[max(searched - key.length - offset, 0) :]):
                    return key.variable
                offset += len(block)
    return None


def release(recording: Recording, until: float) -> None:
    """Keep only the places of the keys whose processes had ended by `until`, and are captured."""
    if _load(recording).keys:
        with _changing(recording) as saved:
            last = {event.pid: event for event in recording.events()}.values()
            over = {x.pid for x in last if x.kind in ("end", "gone") and x.time <= until}
            saved.keys = [key for key in saved.keys if key.pid not in (0, *over)]


def waive(recording: Recording) -> None:
    """Keep the keys' known places, and stop holding the capture back for the other keys."""
    with _changing(recording) as saved:
        saved.keys = []


def _spelled(key: str) -> bytes:
    return json.dumps(key, ensure_ascii=False)[1:-1].encode(errors="replace")


def _unspelled(spelled: bytes) -> str:
    try:
        return str(json.loads(b'"' + spelled + b'"', strict=False))
    except ValueError:  # It stood in plain output.
        return spelled.decode(errors="surrogateescape")


def _checksum(spelled: bytes) -> int:
    return zlib.crc32(spelled) & _mask(len(spelled))


def _mask(length: int) -> int:
    return (1 << min(_CHECKSUM_BITS, _CHECKSUM_BITS_A_BYTE * length)) - 1


def _is_shapeless(key: str) -> bool:
    from wind.scrub.scrubber import Scrubber

    return len(key) >= _SHORTEST and key in Scrubber(cache=paths.cache()).text(key)


def _find(selection: Selection, key: str) -> Iterable[_Place]:
    """Find one place of the key as it is or, failing that, one for each encoding of it."""
    from wind.scrub.literals import Literals

    spelled = _spelled(key)
    for position, line in _lines(selection):
        if (start := line.find(spelled)) >= 0:
            return [_Place(_name(position, line[:start]), start, start + len(spelled))]
    literals, places = Literals(encodings=True), {}
    literals.add_key(os.fsencode(key))
    blocks = (block for part in selection.parts for block in files.line_blocks(part.chunks()))
    for position, line in _lines(selection) if any(any(literals.cuts(x)) for x in blocks) else ():
        for cut in literals.cuts(line):
            place = _Place(_name(position, line[: cut.start]), cut.start, cut.end)
            places[line[cut.start : cut.end]] = place
    return places.values()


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
    saved = formats.read_json(recording.folder / _SAVED, _Saved, hint="delete it") or _Saved()
    earlier = [_Key(variable, searched=saved.searched) for variable in saved.unplaced]
    return _Saved(places=saved.places, keys=[*earlier, *saved.keys])


@contextmanager
def _changing(recording: Recording) -> Iterator[_Saved]:
    with recording.locked("known"):
        saved = _load(recording)
        yield saved
        if saved != _load(recording):
            formats.write_json(recording.folder / _SAVED, saved)
