"""The conversation that `wind up --resume` continues."""

from pathlib import Path

from wind.capture import activity, recordings
from wind.capture.recordings import Recording
from wind.util.errors import WindError


def last_conversation(name: str, root: Path, session: str | None, agent: str | None) -> Recording:
    """The session's latest; failing that, the latest in this folder, which `down` had removed."""
    every_recording = list(recordings.find())
    ours = activity.recordings_of(session, root, every_recording) if session else []
    spoken = _spoken(ours, agent) or _spoken(activity.recordings_in(root, every_recording), agent)
    if not spoken:
        raise WindError(
            f"{name} has no {f'{agent} ' if agent else ''}conversation to resume",
            hint="leave --resume out to start one",
        )
    last = max(spoken, key=spoken.__getitem__)
    if live := activity.live_runs(last):
        raise WindError(
            f"the last conversation in {name} is still open, in process {live[0].pid}",
            hint="go on there, or leave --resume out to start another",
        )
    return last


def _spoken(candidates: list[Recording], agent: str | None) -> dict[Recording, float]:
    """When each last had a turn. An agent keeps no conversation in which nothing was said."""
    return {
        recording: event.time
        for recording in candidates
        if agent in (None, recording.agent_name)
        for event in recording.events()
        if event.kind in ("prompt", "stop")
    }
