"""Previews what a conversation's trace would hold if it ended now. Nothing is kept or sent."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from wind.capture import recordings, selecting, spooling
from wind.capture.recordings import Recording
from wind.model.bundle import Bundle
from wind.util import locations
from wind.util.errors import NotFound


def latest(session: str, conversation: str | None) -> Recording:
    """Find the recording of the running conversation, or else the most recently active one."""
    candidates = [
        recording
        for name in (session, session + locations.BACKGROUND)
        for recording in recordings.find(session=name)
        if recording.conversation.startswith(conversation or "")
        and recording.transcripts()
        and recording.runs()
    ]
    if not candidates:
        which = f"conversation {conversation}" if conversation else "conversation"
        raise NotFound(
            f"no {which} has been recorded in this worktree",
            hint="send the agent a prompt here first; `wind doctor` checks the hooks",
        )
    return max(
        candidates,
        key=lambda recording: (not recording.runs()[-1].ended, recording.events()[-1].time),
    )


@contextmanager
def packed(recording: Recording) -> Iterator[Bundle]:
    runs, selection = selecting.so_far(recording)
    if selection is None:
        raise NotFound("the conversation holds nothing to capture yet", hint="send a prompt first")
    with tempfile.TemporaryFile() as out:
        spooling.packer_for(recording, runs, selection, recording.progress().revision + 1).pack(out)
        yield Bundle(out)
