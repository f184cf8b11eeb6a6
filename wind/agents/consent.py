"""Decides which of a conversation's turns were written while connected, for every agent.

Any process can resume a conversation, and hooks can be missed. So an adapter lists the turns, and
`decide` gives each to the run that wrote it. A turn that nothing ties to a run is left out.
"""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Literal, TypeVar

from msgspec import Struct, field

from wind.agents.runs import HookEvent, Run
from wind.util import locations

K = TypeVar("K")

# `prompt`: a hook should have announced it. `command`: a person typed it, and no hook fires for it.
# `agent`: the agent began it by itself, for the turn that it follows.
Origin = Literal["prompt", "command", "agent"]


class Entry(Struct, eq=False, kw_only=True):
    """One turn, with what the transcript says about who wrote it."""

    ids: set[str] = field(default_factory=set)  # What hooks call it.
    position: int | None = None  # In the unit of `HookEvent.size`. None in a subagent's own file.
    time: float | None = None
    directory: str | None = None
    origin: Origin = "prompt"
    follows: "Entry | None" = None  # The last turn that its writer knew of, where that is recorded.
    # Whether the process that wrote the turn before wrote this too; None if there is no sign.
    same_process: bool | None = None
    is_conversation: bool = True  # False for a command that only changes settings.


class Consent(Struct):
    owners: dict[Entry, "Claim"]
    withheld: list[Entry]

    @property
    def is_partial(self) -> bool:
        return any(entry.is_conversation for entry in self.withheld)

    def allows(self, entry: Entry) -> bool:
        """Tell whether to capture it now: a connected run wrote it, and that run has ended."""
        return entry in self.owners and self.owners[entry].run.ended


def decide(entries: Sequence[Entry], runs: Sequence[Run]) -> Consent:
    """Give each entry to the run that wrote it. Entries come in order, inherited ones left out."""
    claims = [Claim(run, runs, entries) for run in runs]
    owners = {entry: claim for claim in claims for entry in claim.announced}
    for claim in claims:
        for entry in claim.unannounced(taken=owners):
            owners.setdefault(entry, claim)
    for entry in entries:
        if entry.origin == "agent" and entry.follows in owners:
            owners.setdefault(entry, owners[entry.follows])
    return Consent(owners, [entry for entry in entries if entry not in owners])


def connected_originals(
    copies: set[K], others: Sequence[Sequence[Run]], connected: Callable[[Sequence[Run]], set[K]]
) -> dict[str, set[K]]:
    """Find which of a fork's `copies` each of the session's conversations wrote while connected."""
    found, unexplained = {}, set(copies)
    for runs in others if unexplained else ():
        if runs and (theirs := unexplained & connected(runs)):
            found[runs[0].conversation] = theirs
            if not (unexplained := unexplained - theirs):
                break
    return found


class Claim:
    """What one run wrote. Its hooks saw the transcript grow from `first` to `last`."""

    def __init__(self, run: Run, runs: Sequence[Run], entries: Sequence[Entry]) -> None:
        self.run, self._runs = run, runs
        self._placed = [(one, one.position) for one in entries if one.position is not None]
        self._previous = {later: one for (one, _), (later, _) in pairwise(self._placed)}
        self.announced = self._announced(entries)
        self._own = set(self.announced)
        seen = [*_positions(run), *(at for one, at in self._placed if one in self._own)]
        self.first, self.last = min(seen, default=0), max(seen, default=0)
        if self._opened_the_conversation():
            self._own.add(self._placed[0][0])
        # A run can enter another worktree, and its later turns are still its own.
        self._directories = {one.directory for one in self._own if one.origin == "prompt"} - {None}
        self._has_spoken = False

    def unannounced(self, taken: Iterable[Entry]) -> set[Entry]:
        """Find the run's turns that no hook named, among those that no other run has."""
        foreign = set(taken) - self.announced
        self._own |= {*self._before_first_hook(), *self._known_to_later_turns()} - foreign
        for entry, position in self._placed:
            if position >= self.first and entry not in foreign and self._wrote(entry, position):
                self._own.add(entry)
                self._has_spoken |= entry.is_conversation
        return self._own

    def _announced(self, entries: Sequence[Entry]) -> set[Entry]:
        """Find the turns that hooks named or, in older versions with no ids, came just before."""
        named = self.run.turns
        found = {entry for entry in entries if not entry.ids.isdisjoint(named)}
        prompts = [(one, at) for one, at in self._placed if one.origin == "prompt"]
        lacks_ids = any(not one.ids for one, _ in prompts)
        for event in self.run.events:
            at = _position(event)
            if event.kind == "prompt" and at is not None and (lacks_ids or not event.turn):
                entry = next((one for one, position in prompts if position >= at), None)
                if entry and not (event.turn and entry.ids):
                    found.add(entry)
        return found

    def _opened_the_conversation(self) -> bool:
        """Tell whether the first turn is its own because a new conversation begins with it."""
        if not (self._placed and self.run.is_fresh and self.run.was_alone):
            return False
        entry, position = self._placed[0]
        return position < self.last or (self.run.source != "fork" and self._lived_to_write(entry))

    def _before_first_hook(self) -> Iterable[Entry]:
        earlier = [entry for entry, position in self._placed if position < self.first]
        if self.run.source:
            return earlier if self.run.is_fresh else ()
        began_later = any(x.same_process is False and self._was_connected_for(x) for x in earlier)
        if self.run.adopted and not began_later:  # `wind connect` covers only this checkout.
            return (one for one in earlier if one.directory is None or self._is_in_place(one))
        return () if self.run.was_shared else self._back_to_missed_start(earlier)

    def _back_to_missed_start(self, earlier: list[Entry]) -> Iterator[Entry]:
        later = next((one for one, position in self._placed if position >= self.first), None)
        for entry in reversed(earlier):
            is_where_it_began = later and later.same_process is False
            if is_where_it_began or not (
                self._is_in_place(entry) and self._was_connected_for(entry)
            ):
                return
            yield (later := entry)

    def _was_connected_for(self, entry: Entry) -> bool:
        if entry.time is not None:
            return entry.time >= self.run.connected_at
        # With no times, go by the same process's last hook, if the connection is the same too.
        before = [one for one in self._runs_of_process() if one.began_at < self.run.began_at]
        if not (before and before[-1].events[-1].ends and entry.position is not None):
            return False
        is_unbroken = before[-1].connected_at == self.run.connected_at
        return is_unbroken and entry.position >= max(_positions(before[-1]), default=math.inf)

    def _known_to_later_turns(self) -> set[Entry]:
        """Follow its turns' links back. A process knows nothing that another wrote meanwhile."""
        found: set[Entry] = set()
        for announced in self.announced:
            entry = announced.follows
            while entry and entry not in found and (entry.position or 0) >= self.first:
                found.add(entry)
                entry = entry.follows
        return found

    def _wrote(self, entry: Entry, position: int) -> bool:
        if entry in self._own:
            return True
        is_between_hooks = position < self.last
        if not (is_between_hooks or self._lived_to_write(entry)):
            return False
        if self._is_proven(entry):
            return True
        if not (is_between_hooks or entry.same_process or (self.run.is_fresh and self.run.idle)):
            return False  # It may have died, and been resumed with no hooks.
        return not any(doubt(self, entry) for doubt in _DOUBTS)

    def _is_proven(self, entry: Entry) -> bool:
        """Tell whether the transcript shows that it came from the process of an own turn."""
        if entry.follows:
            return bool(entry.same_process) and entry.follows in self._own
        is_next = bool(entry.same_process) and self._previous.get(entry) in self._own
        return is_next and entry.origin != "prompt"  # A silent prompt may have been turned off.

    def _lived_to_write(self, entry: Entry) -> bool:
        """Tell whether the run may have gone on past its last hook, as far as `entry`."""
        if entry.time is None or any(event.kind == "end" for event in self.run.events):
            return False
        over = [event.time for event in self.run.events if event.kind == "gone"]
        over += [
            one.began_at for one in self._runs_of_process() if one.began_at > self.run.began_at
        ]
        return entry.time <= min(over, default=math.inf)

    def _runs_of_process(self) -> list[Run]:
        return [run for run in self._runs if run.pid == self.run.pid]

    def _is_in_place(self, entry: Entry) -> bool:
        if entry.directory in self._directories:
            return True
        if not (entry.directory and self.run.worktree):
            return False
        checkout = locations.checkout(entry.directory)
        if checkout is None:  # It has been removed since.
            return Path(os.path.realpath(entry.directory)).is_relative_to(self.run.worktree)
        return checkout[0] == self.run.worktree

    def another_process_was_seen(self, entry: Entry) -> bool:
        return not self.run.was_alone

    def ran_elsewhere(self, entry: Entry) -> bool:
        return not self._is_in_place(entry)

    def began_a_process(self, entry: Entry) -> bool:
        """Tell whether a process began here, when the run's own had begun already."""
        hears_turns = bool(self.announced) or (entry.position or 0) >= self.last
        return entry.same_process is False and self._has_spoken and hears_turns

    def follows_anothers_turn(self, entry: Entry) -> bool:
        before = entry.follows or self._previous.get(entry)
        if before is None or before in self._own or not before.is_conversation:
            return False
        return (before.position or 0) >= self.first

    def was_passed_over(self, entry: Entry) -> bool:
        """Tell whether the run went on, or ended, without knowing of it."""
        position = entry.position or 0
        linked = (one for one in self.announced if one.follows and one.origin != "agent")
        if any((later.position or 0) > position for later in linked):
            return True
        last_turns = {event.turn for event in self.run.events if event.kind == "end"}
        ended_on = (one for one in self.announced if not one.ids.isdisjoint(last_turns))
        return entry.origin == "prompt" and any((one.position or 0) < position for one in ended_on)


# A turn within a run's time that no hook announced is the run's, unless one of these holds.
_DOUBTS = (
    Claim.another_process_was_seen,
    Claim.ran_elsewhere,
    Claim.began_a_process,
    Claim.follows_anothers_turn,
    Claim.was_passed_over,
)


def _positions(run: Run) -> Iterator[int]:
    """Yield how far the transcript went at each hook. A daemon's pid can end the run twice."""
    for event in run.events:
        if (position := _position(event)) is not None:
            yield position
        if event.kind == "end":
            return


def _position(event: HookEvent) -> int | None:
    # A resume's start can name the wrong file. At any other hook, no file means no turn yet.
    is_empty = event.size is None and event.transcript and event.source != "resume"
    return 0 if is_empty else event.size
