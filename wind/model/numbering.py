"""Gives every event its turn's number, the same for `wind show`, search and MCP."""

from collections.abc import Iterable, Iterator

from wind.model import events
from wind.model.events import Event, Thread

INHERITED = 0


Numbered = tuple[int, Thread, Event]


def numbered(conversation: Iterable[Event], earlier: int = 0) -> Iterator[Numbered]:
    """Yield each event with its turn's number and its thread, counting on from `earlier` turns.

    A subagent's events have the number of the turn that launched it, or else of the last.
    """
    thread, turns, number = Thread(), earlier, max(earlier, 1)
    turn_of_call: dict[str, int] = {}
    for event in conversation:
        if type(event) is Thread:  # `isinstance` is slow where a Struct does not match.
            thread = event
            number = turn_of_call.get(thread.launched_by or "", max(turns, 1))
        elif type(event) is events.Prompt and not (thread.subagent or thread.inherited):
            turns += 1
            number = turns
        elif type(event) is events.ToolCall and not thread.inherited:
            turn_of_call.setdefault(event.id, number)
        yield INHERITED if thread.inherited else number, thread, event
