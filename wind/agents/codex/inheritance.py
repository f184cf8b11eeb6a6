"""Tells a thread's own lines from the history that Codex copied into its file."""

from wind.agents.codex.lines import Header, Line

_CLOCK_DIGITS = 13  # A version 7 UUID begins with the millisecond in which it was made.


def is_older(one: str | None, other: str) -> bool:
    """Whether Codex made the id `one` first. False where the ids do not say."""
    if not (one and one[14:15] == other[14:15] == "7"):
        return False
    return one[:_CLOCK_DIGITS] < other[:_CLOCK_DIGITS]


class Inheritance:
    """Give it each line after the header, in order."""

    def __init__(self, header: Header) -> None:
        self._header = header
        self._copying = False

    def covers(self, line: Line) -> bool:
        own_start = self._header.subagent_history_start_ordinal
        if own_start is not None and line.ordinal is not None:
            self._copying = line.ordinal < own_start
        elif line.type == "session_meta":  # A legacy file has no ordinals, and marks no end.
            self._copying = self._copying or line.payload.id != self._header.id
        elif self._copying and line.kind == "task_started":
            self._copying = is_older(line.payload.turn_id, self._header.id)
        return self._copying
