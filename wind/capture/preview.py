"""What a conversation's trace would hold if it ended now. Nothing is kept or sent."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from wind.capture import capture, recordings
from wind.capture.recordings import Note
from wind.model.bundle import Bundle
from wind.util import locations
from wind.util.errors import NotFound


def latest(session: str, conversation: str | None) -> Note:
    """The conversation that is running, else the one that was last heard of."""
    candidates = [
        note
        for name in (session, session + locations.BACKGROUND)
        for note in recordings.find(session=name)
        if note.conversation.startswith(conversation or "") and note.transcripts() and note.runs()
    ]
    if not candidates:
        which = f"conversation {conversation}" if conversation else "conversation"
        raise NotFound(
            f"no {which} has been noted in this worktree",
            hint="send the agent a prompt here first; `wind doctor` checks the hooks",
        )
    return max(candidates, key=lambda note: (not note.runs()[-1].ended, note.events()[-1].time))


@contextmanager
def packed(note: Note) -> Iterator[Bundle]:
    runs, selection = capture.so_far(note)
    if selection is None:
        raise NotFound("the conversation holds nothing to capture yet", hint="send a prompt first")
    with tempfile.TemporaryFile() as out:
        capture.write(out, note, runs, selection, note.progress().revision + 1)
        yield Bundle(out)
