"""The conversation that `wind up --resume` continues."""

from pathlib import Path

from wind.capture import activity, recordings
from wind.capture.recordings import Note
from wind.util.errors import WindError


def last_conversation(name: str, root: Path, session: str | None, agent: str | None) -> Note:
    """The session's latest; failing that, the latest in this folder, which `down` had removed."""
    every_note = list(recordings.find())
    ours = activity.notes_of(session, root, every_note) if session else []
    spoken = _spoken(ours, agent) or _spoken(activity.notes_in(root, every_note), agent)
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


def _spoken(candidates: list[Note], agent: str | None) -> dict[Note, float]:
    """When each last had a turn. An agent keeps no conversation in which nothing was said."""
    return {
        note: event.time
        for note in candidates
        if agent in (None, note.agent_name)
        for event in note.events()
        if event.kind in ("prompt", "stop")
    }
