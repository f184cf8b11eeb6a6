"""What a conversation is called."""

from collections.abc import Iterable

from wind.model import events, numbering


def of(conversation: Iterable[events.Event]) -> str:
    """Return the person's name for it, else the agent's, else the first prompt that they typed."""
    prompt = ""
    for _, thread, event in numbering.numbered(conversation):
        if isinstance(event, events.Summary) and event.title:
            return event.title
        if isinstance(event, events.Prompt) and event.typed and not thread.inherited:
            prompt = prompt or event.text
    return prompt
