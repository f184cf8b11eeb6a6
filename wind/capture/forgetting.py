"""Forgets a conversation on this machine."""

import shutil

from wind.capture import bookmarks, exclusions, recordings
from wind.capture.running_spool import Chain
from wind.capture.status import last_message
from wind.model.messages import hashed
from wind.stream.base import Stream
from wind.util import files, locations, paths


def learn_from(stream: Stream) -> None:
    """Forget here what the stream has forgotten, at an admin's or another machine's request."""
    for conversation_hash in stream.forgotten():
        if not exclusions.has_hash(conversation_hash, exclusions.FORGOTTEN):
            forget_here_by_hash(conversation_hash)


def forget_here(conversation: str) -> None:
    forget_here_by_hash(hashed(conversation))


def forget_here_by_hash(conversation_hash: str) -> None:
    """Bar a conversation from every stream, and delete wind's copies but not the agent's."""
    exclusions.add_hash(conversation_hash, exclusions.FORGOTTEN)
    files.sync(paths.home() / locations.EXCLUDED)
    for recording in recordings.find():
        if hashed(recording.conversation) == conversation_hash:
            recording.journal.unlink(missing_ok=True)
            last_message.forget(recording)
            shutil.rmtree(recording.kept, ignore_errors=True)
            Chain(recording).discard()
            bookmarks.save(recording, None)
