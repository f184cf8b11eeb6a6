"""Puts the entries of two copies of a file in one order, with each turn in one piece."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from wind.merge.entries import Entry


class _Addition(Struct):
    """Consecutive entries, of one turn, that only the new copy has."""

    entries: list[Entry]
    after: int  # The place in the held copy of the last shared entry ahead of them, or -1.
    before: int  # The same of the next shared entry, or the copy's length.


def interleave(held: list[Entry], new: list[Entry], twins: dict[Entry, Entry]) -> list[Entry]:
    """Keep the held order, and fit the new entries in by their shared neighbours, then by time."""
    if all(entry in twins for entry in held) and len(new) > len(held):
        return new
    ahead_of: dict[int, list[Entry]] = defaultdict(list)
    place = 0
    for addition in _additions(held, new, twins):
        place = _place(addition, held, max(place, addition.after + 1))
        ahead_of[place] += addition.entries
    merged = []
    for place, entry in enumerate(held):
        merged += [*ahead_of.get(place, ()), entry]
    return merged + ahead_of[len(held)]


def _additions(
    held: list[Entry], new: list[Entry], twins: dict[Entry, Entry]
) -> Iterator[_Addition]:
    places = {entry: place for place, entry in enumerate(held) if entry in twins}
    after, between = -1, []
    for entry in new:
        if (twin := twins.get(entry)) is None:
            between.append(entry)
        elif entry.is_distinct and entry.time == twin.time and places[twin] > after:
            yield from (_Addition(turn, after, places[twin]) for turn in _turns(between))
            after, between = places[twin], []
    yield from (_Addition(turn, after, len(held)) for turn in _turns(between))


def _turns(entries: list[Entry]) -> Iterator[list[Entry]]:
    """Split ahead of each turn. Bookkeeping that comes before the first goes with it."""
    turn: list[Entry] = []
    has_begun = False
    for entry in entries:
        if entry.opens_turn and has_begun:
            yield turn
            turn = []
        turn.append(entry)
        has_begun = has_begun or entry.opens_turn or entry.id is not None
    if turn:
        yield turn


def _place(addition: _Addition, held: list[Entry], earliest: int) -> int:
    """Find the first held turn that began later. The rest of a shared turn stays with that turn."""
    opening = next((entry for entry in addition.entries if entry.opens_turn), None)
    goes_on = opening is None and addition.after >= 0
    time = opening.time if opening else next((x.time for x in addition.entries if x.time), None)
    for place in range(earliest, addition.before):
        entry = held[place]
        if entry.opens_turn and (goes_on or (time and entry.time and entry.time > time)):
            return place
    return max(addition.before, earliest)
