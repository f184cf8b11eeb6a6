"""Finds a recording's text, and the secrets that it could hold."""

from functools import partial

from msgspec.structs import replace

from wind.agents.runs import Run
from wind.agents.transcripts import Selection
from wind.capture import bookmarks, recordings
from wind.capture.recordings import Recording
from wind.capture.secrets import agent_keys, known_values
from wind.scrub.scrubber import Scrubber


def select(recording: Recording, runs: list[Run]) -> Selection | None:
    return recording.agent.select(recording.conversation, runs, recordings.SiblingRuns(recording))


def so_far(recording: Recording) -> tuple[list[Run], Selection | None]:
    """Return the runs and what they have written, as if they all ended now."""
    runs = _as_ended(recording)
    return runs, select(recording, runs)


def written(recording: Recording) -> Selection | None:
    return so_far(recording)[1]


def agents_lines(recording: Recording) -> Selection | None:
    """Select as `written` does, at the cost of the new lines. wind's own files may be left out."""
    bookmark = bookmarks.load(recording)
    return (bookmark and bookmark.select(recording, _as_ended(recording))) or written(recording)


def keys_in(related: list[Recording]) -> set[str]:
    """Recover the agent's keys that those recordings' transcripts are known to hold."""
    return {key for one in related for key in agent_keys.recover(one, partial(agents_lines, one))}


def related_recordings(recording: Recording, selection: Selection | None) -> list[Recording]:
    """List the recording and those whose secrets its conversation may repeat.

    A fork repeats its parents' lines, and a resume in another session remembers them.
    """
    conversations = {recording.conversation, *(selection.inherits if selection else ())}
    found = (one for name in sorted(conversations) for one in recordings.find(conversation=name))
    return [recording, *(one for one in found if one.folder != recording.folder)]


def subagent_recordings(recording: Recording, selection: Selection) -> list[Recording]:
    """List the recordings of its subagents. Cursor's fire hooks under ids of their own."""
    if not recording.journal.exists():
        return []
    names, folder = {part.name for part in selection.parts}, f"{recording.conversation}/subagents"
    return [one for one in recording.siblings() if f"{folder}/{one.conversation}.jsonl" in names]


def sharing_lines(recording: Recording, selection: Selection) -> list[Recording]:
    """List the other recordings whose traces may repeat this one's lines, or that it repeats."""
    forks = [
        one for one in recording.siblings() if recording.conversation in one.progress().inherits
    ]
    return [*related_recordings(recording, selection)[1:], *forks]


def scrubber_for(recording: Recording, selection: Selection | None) -> Scrubber:
    kin = related_recordings(recording, selection)
    related = [*kin, *known_values.readable(recording.siblings())]
    return known_values.scrubber(
        recording.worktree(), recording, related=related, keys=keys_in(kin)
    )


def _as_ended(recording: Recording) -> list[Run]:
    return [replace(run, ended=True) for run in recording.runs()]
