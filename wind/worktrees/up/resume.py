"""The conversation that `wind up --resume` continues."""

from pathlib import Path

from wind.capture import activity, recordings
from wind.capture.recordings import Recording
from wind.model.manifest import Manifest
from wind.util.errors import WindError
from wind.worktrees.worktree import Handoff


def last_conversation(
    name: str, root: Path, session: str | None, agent: str | None, handoff: Handoff | None
) -> tuple[str, str, Manifest | None]:
    """Return the agent, the id and the manifest of the session's latest conversation.

    Failing that, it is one that was handed over, or this folder's latest from before a `down`.
    """
    every_recording = list(recordings.find())
    ours = activity.recordings_of(session, root, every_recording) if session else []
    times = _last_turn_times(ours, agent)
    if not times and handoff and handoff.conversation and agent in (None, handoff.agent):
        return handoff.agent, handoff.conversation, None
    times = times or _last_turn_times(activity.recordings_in(root, every_recording), agent)
    if not times:
        raise WindError(
            f"{name} has no {f'{agent} ' if agent else ''}conversation to resume",
            hint="leave --resume out to start one",
        )
    last = max(times, key=times.__getitem__)
    if live := activity.live_runs(last):
        raise WindError(
            f"the last conversation in {name} is still open, in process {live[0].pid}",
            hint="go on there, or leave --resume out to start another",
        )
    return last.agent_name, last.conversation, last.manifest


def _last_turn_times(candidates: list[Recording], agent: str | None) -> dict[Recording, float]:
    """Map each recording that had a turn to its last one's time. Agents keep no empty ones."""
    return {
        recording: event.time
        for recording in candidates
        if agent in (None, recording.agent_name)
        for event in recording.events()
        if event.kind in ("prompt", "stop")
    }
