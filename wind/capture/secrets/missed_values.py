"""Tells whether a conversation may hold a secret value that can no longer be gathered.

Values are saved at each prompt and turn's end. Where that failed, or no hook ran, nothing was
missed if the process's variables were saved at another hook, and a later scan found no change.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cache
from itertools import pairwise

from wind.agents.runs import HookEvent
from wind.capture.recordings import Recording
from wind.capture.secrets import observations
from wind.capture.secrets.agent_keys import Transcript
from wind.capture.secrets.observations import Scan
from wind.model import events, records

_FILE_CLOCK_SECONDS = 0.01  # How far a file's time can lag behind the clock.


def describe(
    recording: Recording, transcript: Transcript, until: float, since: float = 0
) -> str | None:
    """Say which values up to `until` were missed, if any were. `transcript` begins at `since`."""
    markers = observations.markers(recording.folder, until)
    processes = observations.load(recording.folder).processes
    if any(marker.pid not in processes for marker in markers):
        return "the agent's secret variables could not be saved while it ran"
    hooks = [x for x in recording.events() if x.kind not in ("call", "tool") and x.time <= until]
    is_covered, idle = _coverage(recording), _idle_hooks(hooks)
    unseen = [(marker.time, marker.time) for marker in markers if marker.time not in idle]
    # Reading is slow, so it waits until a turn could have been missed.
    if not all(is_covered(*span) for span in _between_turns(hooks) if span[1] > since):
        unseen += (x for x in _unannounced(recording, transcript) if x[0] <= until)
    if all(is_covered(*span) for span in unseen):
        return None
    now = "may have changed since" if recording.worktree() else "its worktree is gone"
    return f"its .env files were not read at one turn, and {now}"


def _coverage(recording: Recording) -> Callable[[float, float], bool]:
    """Make a test of whether the .env files' values are known for a span of time."""
    scans, worktree = observations.scans(recording.folder), recording.worktree()

    @cache
    def now() -> Scan:  # The scrubber reads the files that are there now.
        return Scan(
            observations.env_files(worktree).last_change if worktree else math.inf, math.inf
        )

    return lambda *span: any(scan.covers(*span) for scan in scans) or now().covers(*span)


def _idle_hooks(hooks: list[HookEvent]) -> set[float]:
    """List the times of the starts that nothing was written after, and of the ends after a stop."""
    idle = set()
    for one, following in pairwise(hooks):
        if one.kind == "start" and following.kind == "prompt" and one.size == following.size:
            idle.add(one.time)
        elif (one.kind, following.kind, one.pid) == ("stop", "end", following.pid):
            idle.add(following.time)
    return idle


def _between_turns(hooks: list[HookEvent]) -> Iterator[tuple[float, float]]:
    """Yield the spans of time in which a turn could have come and gone with no hook."""
    if hooks and not hooks[0].begins_run:
        yield hooks[0].connected_at or 0, hooks[0].time
    for one, following in pairwise(hooks):
        if (one.kind, following.kind, one.turn) != ("prompt", "stop", following.turn):
            yield one.time, following.time


def _unannounced(recording: Recording, transcript: Transcript) -> Iterator[tuple[float, float]]:
    """Yield when each turn began that was typed while connected, and that no hook announced."""
    selection = transcript()
    heard = {x.turn for x in recording.events() if x.turn and x.kind != "end"}
    prompts = Counter(x.turn for x in recording.events() if x.turn and x.kind == "prompt")
    connected_at = min((run.connected_at for run in recording.runs()), default=0)
    began, previous, is_own = 0.0, "", True
    for event in recording.agent.read(selection) if selection else ():
        if isinstance(event, events.Thread):
            is_own = not (event.inherited or event.subagent)
        elif isinstance(event, events.Prompt) and is_own:
            time = records.utc(event.time)
            began = datetime.fromisoformat(time).timestamp() if time else began
            # A queued prompt's hook names the turn that was running.
            is_heard = event.id in heard or prompts[previous] > 1
            if event.typed and not is_heard and began >= connected_at:
                yield began - _FILE_CLOCK_SECONDS, began if time else math.inf
            previous = event.id or ""
