"""This machine's part in forgetting a conversation."""

from wind.capture import notes


def forget_here(conversation: str) -> None:
    """A journal is wind's own copy of a conversation's text. The agent's files are the agent's."""
    for note in notes.find(conversation=conversation):
        note.journal.unlink(missing_ok=True)
