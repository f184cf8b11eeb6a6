"""Decides which of a conversation's turns were written while connected, for every agent.

Any process can resume a conversation, and hooks can be missed. So an adapter lists the turns, and
`decide` gives each to the run that wrote it. A turn that nothing ties to a run is left out.

Turns and hook events meet by id and by position. A position is a byte offset, unless the adapter
rewrites each event's `size` to another scale. It also corrects what its agent's hooks misstate.
"""

import math
import os
from bisect import bisect_left
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import Literal, TypeVar

from msgspec import Struct, field

from wind.agents.runs import HookEvent, Run
from wind.util import locations

K = TypeVar("K")
WRITE_SECONDS = 30  # A prompt is on disk within this long of its hook.
NOWHERE = -1  # The position of a turn in a subagent's own file, whose size no hook records.

# `prompt`: a hook should have announced it. `command`: a person typed it, and no hook fires for it.
# `agent`: the agent began it by itself, for the turn that it follows.
Origin = Literal["prompt", "command", "agent"]


class Entry(Struct, eq=False, kw_only=True):
    """One turn, with what the transcript says about who wrote it."""

    ids: set[str] = field(default_factory=set)  # What hooks call it.
    position: int = NOWHERE  # In the unit of `HookEvent.size`.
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
    is_growing: bool = False  # The files are still being written.

    @property
    def is_partial(self) -> bool:
        return any(entry.is_conversation for entry in self.withheld)

    @property
    def has_only_captured_runs(self) -> bool:
        """Tell whether no turn belongs to a run that is left for a later capture."""
        return all(x.run.ended or x.run.turn_by_turn for x in self.owners.values())

    def allows(self, entry: Entry) -> bool:
        """Tell whether to capture it now: a connected run wrote it, and has finished it."""
        return entry in self.owners and self.owners[entry].has_finished(entry)


def decide(entries: Sequence[Entry], runs: Sequence[Run], *, is_tail: bool = False) -> Consent:
    """Give each entry to the run that wrote it. Entries come in order, inherited ones left out.

    If they are only the conversation's tail, nothing but a hook's own word can be judged.
    """
    timeline = _Timeline(entries)
    by_process = sorted(runs, key=lambda run: run.pid)
    pairs = [(run, later) for run, later in pairwise(by_process) if run.pid == later.pid]
    before, after = {id(b): a for a, b in pairs}, {id(a): b for a, b in pairs}
    claims = [Claim(run, timeline, before.get(id(run)), after.get(id(run))) for run in runs]
    owners = {entry: claim for claim in claims for entry in claim.announced}
    for claim in () if is_tail else claims:
        owners |= dict.fromkeys(claim.add_unannounced(taken=owners), claim)
    for entry in entries:
        if entry.origin == "agent" and entry.follows in owners:
            owners.setdefault(entry, owners[entry.follows])
    withheld = [entry for entry in entries if entry not in owners]
    return Consent(owners, withheld, is_growing=any(run.turn_by_turn for run in runs))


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


class _Timeline:
    """A conversation's entries, for looking up by id and by position."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self.placed = [entry for entry in entries if entry.position != NOWHERE]
        self.previous = {later: entry for entry, later in pairwise(self.placed)}
        self.by_id: dict[str, list[Entry]] = {}
        for entry in entries:
            for name in entry.ids:
                self.by_id.setdefault(name, []).append(entry)

    def named(self, names: Iterable[str | None]) -> set[Entry]:
        return {entry for name in names if name for entry in self.by_id.get(name, ())}

    def index(self, position: int) -> int:
        return bisect_left(self.placed, position, key=lambda entry: entry.position)

    def since(self, position: int) -> Iterator[Entry]:
        return (self.placed[index] for index in range(self.index(position), len(self.placed)))


class Claim:
    """What one run wrote. Its hooks saw the transcript grow from `first` to `last`."""

    def __init__(
        self, run: Run, timeline: _Timeline, before: Run | None, after: Run | None
    ) -> None:
        """`before` and `after` are the neighbouring runs of the same process."""
        self.run, self._timeline, self._before = run, timeline, before
        self._alive_until = _alive_until(run, after)
        self.announced = {*self._named(), *self._announced_without_ids()}
        seen = [*_positions(run), *(x.position for x in self.announced if x.position != NOWHERE)]
        self.first, self.last = min(seen, default=0), max(seen, default=0)
        self._own = self.announced | {*self._opening_turn()}
        # A run can enter another worktree, and its later turns are still its own.
        self._directories = {one.directory for one in self._own if one.origin == "prompt"} - {None}
        self._has_spoken = False

    def has_finished(self, entry: Entry) -> bool:
        """Tell whether one of the run's turns is over, and nothing later can make it another's."""
        if self.run.ended or not self.run.turn_by_turn:
            return self.run.ended
        if entry.position == NOWHERE and entry.follows:
            return self.has_finished(entry.follows)
        return entry.position < self._finished_until

    @cached_property
    def _finished_until(self) -> int:
        stop = self.run.finished_at
        over = Run([event for event in self.run.events if event.time <= stop])
        named, written = self._timeline.named(over.turns), max(_positions(over), default=0)
        finished = [x.position for x in self.announced if x in named or x.position < written]
        return max(finished) + 1 if finished else written

    def add_unannounced(self, taken: Container[Entry]) -> set[Entry]:
        """Add the run's turns that no hook named and no other run has, and return them."""
        tied = {*self._before_first_hook(), *self._known_to_later_turns()}
        self._own |= {entry for entry in tied if entry not in taken}
        for entry in self._timeline.since(self.first):
            if entry.position > self.last and self._alive_until is None:
                break
            if entry in self._own or (entry not in taken and self._wrote(entry)):
                self._own.add(entry)
                self._has_spoken |= entry.is_conversation
        return {entry for entry in self._own if entry not in taken}

    def _named(self) -> Iterable[Entry]:
        """List the turns that its hooks named, less one that was under way at the connection."""
        named = self._timeline.named(self.run.turns)
        if self.run.source or self.run.adopted:
            return named
        prompted = self._timeline.named(x.turn for x in self.run.events if x.kind == "prompt")
        return (x for x in named if x in prompted or x.time is None or self._was_connected_for(x))

    def _announced_without_ids(self) -> Iterator[Entry]:
        """Match each prompt hook with the prompt written next, where an older version gives no ids.

        One that is typed during a turn fires the hook, and begins no turn.
        """
        hooks = [event for event in self.run.events if event.kind in ("prompt", "stop", "end")]
        for event, following in zip_longest(hooks, hooks[1:]):
            position = _position(event) if event.kind == "prompt" else None
            entries = () if position is None else self._timeline.since(position)
            entry = next((one for one in entries if one.origin == "prompt"), None)
            if entry is None or (event.turn and entry.ids):
                continue
            if following is None:
                is_next = self.run.was_alone and (entry.time or 0) <= event.time + WRITE_SECONDS
            else:
                is_next = entry.position < (following.size or 0)
            if is_next:
                yield entry

    def _opening_turn(self) -> Iterator[Entry]:
        """Yield the first turn of a conversation that the run began. A fork may have none."""
        for entry in self._timeline.placed[:1] if self.run.is_fresh and self.run.was_alone else ():
            if entry.position < self.last or (self.run.source != "fork" and self._outlived(entry)):
                yield entry

    def _before_first_hook(self) -> Iterable[Entry]:
        earlier = self._timeline.placed[: self._timeline.index(self.first)]
        if self.run.source:
            return earlier if self.run.is_fresh else ()
        if self.run.adopted and not any(map(self._began_a_process_since_connecting, earlier)):
            # `wind connect` covers what a running conversation did in this checkout.
            return (one for one in earlier if one.directory is None or self._is_in_place(one))
        return () if self.run.may_follow_unconnected else self._back_to_missed_start(earlier)

    def _began_a_process_since_connecting(self, entry: Entry) -> bool:
        return entry.same_process is False and self._was_connected_for(entry)

    def _back_to_missed_start(self, earlier: list[Entry]) -> Iterator[Entry]:
        later = next(self._timeline.since(self.first), None)
        for entry in reversed(earlier):
            if later and later.same_process is False:
                return
            if not (self._is_in_place(entry) and self._was_connected_for(entry)):
                return
            yield (later := entry)

    def _known_to_later_turns(self) -> set[Entry]:
        """Follow its turns' links back. A process knows nothing that another wrote meanwhile."""
        found: set[Entry] = set()
        for announced in self.announced:
            entry = announced.follows
            while entry and entry not in found and entry.position >= self.first:
                found.add(entry)
                entry = entry.follows
        return found

    def _wrote(self, entry: Entry) -> bool:
        """Decide on a turn since its first hook, of which no hook and no later turn tells."""
        is_between_hooks = entry.position < self.last
        if not (is_between_hooks or self._outlived(entry)):
            return False
        if self._is_proven(entry):
            return True
        if not entry.is_conversation:
            return self.run.was_alone and self._is_in_place(entry)
        hears_no_turns = self.run.is_fresh and self.run.only_started  # Its other hooks are off.
        if not (is_between_hooks or entry.same_process or hears_no_turns):
            return False  # It may have died, and been resumed with no hooks.
        return (
            self.run.was_alone
            and self._is_in_place(entry)
            and not self._began_another_process(entry)
            and not self._follows_anothers_turn(entry)
            and not self._was_passed_over(entry)
        )

    def _is_proven(self, entry: Entry) -> bool:
        """Tell whether the transcript shows that it came from the process of an own turn."""
        if entry.follows:
            return bool(entry.same_process) and entry.follows in self._own
        is_next = bool(entry.same_process) and self._timeline.previous.get(entry) in self._own
        return is_next and entry.origin != "prompt"  # A silent prompt may have been turned off.

    def _is_in_place(self, entry: Entry) -> bool:
        if entry.directory in self._directories:
            return True
        if not (entry.directory and self.run.worktree):
            return False
        checkout = locations.checkout(entry.directory)
        if checkout is None:  # It has been removed since.
            return Path(os.path.realpath(entry.directory)).is_relative_to(self.run.worktree)
        return checkout[0] == self.run.worktree

    def _began_another_process(self, entry: Entry) -> bool:
        # A compaction looks the same, so this counts only where a hook was to be expected.
        is_unexpected = bool(self.announced) or entry.position >= self.last
        return entry.same_process is False and self._has_spoken and is_unexpected

    def _follows_anothers_turn(self, entry: Entry) -> bool:
        before = entry.follows or self._timeline.previous.get(entry)
        if before is None or before in self._own:
            return False
        return before.is_conversation and before.position >= self.first

    def _was_passed_over(self, entry: Entry) -> bool:
        """Tell whether the run went on, or ended, without knowing of it."""
        linked = (one for one in self.announced if one.follows and one.origin != "agent")
        if any(later.position > entry.position for later in linked):
            return True
        ended_on = self._timeline.named(one.turn for one in self.run.events if one.kind == "end")
        return entry.origin == "prompt" and any(x.position < entry.position for x in ended_on)

    def _was_connected_for(self, entry: Entry) -> bool:
        if entry.time is not None:
            return entry.time >= self.run.connected_at
        # With no times, go by the same process's last hook, if the connection is the same too.
        before = self._before
        if not (before and before.events[-1].ends and before.connected_at == self.run.connected_at):
            return False
        return entry.position >= max(_positions(before), default=math.inf)

    def _outlived(self, entry: Entry) -> bool:
        """Tell whether the run, past its last hook, may still have been there for `entry`."""
        if entry.time is None or self._alive_until is None:
            return False
        return entry.time <= self._alive_until


def _alive_until(run: Run, after: Run | None) -> float | None:
    """Return the latest time that a run can have lasted until; None if a hook saw its end."""
    if any(event.kind == "end" or event.ends for event in run.events):
        return None
    found_dead = [event.time for event in run.events if event.kind == "gone"]
    return min([*found_dead, after.began_at if after else math.inf])


def _positions(run: Run) -> Iterator[int]:
    """Yield how far the transcript went at each hook. A daemon's pid can end the run twice."""
    had_lines = False
    for event in run.events:
        position = _position(event)
        if position or (position == 0 and not had_lines):  # Else it named the wrong file.
            had_lines = bool(position)
            yield position
        if event.kind == "end":
            return


def _position(event: HookEvent) -> int | None:
    # A resume's start can name the wrong file. At any other hook, no file means no turn yet.
    is_empty = event.size is None and event.transcript and event.source != "resume"
    return 0 if is_empty else event.size
