"""Tells which lines of a rollout a fork or a subagent copied from its parent."""

from datetime import datetime, timedelta

from wind.agents.codex.lines import Header, Line

_PAUSE = timedelta(seconds=2)  # A fork writes what it copies in one burst.
_CLOCK_DIGITS = 13  # A version 7 UUID begins with the millisecond in which it was made.


def is_older(one: str | None, other: str) -> bool:
    """Tell whether Codex made the id `one` before `other`. False where the ids do not say."""
    if not (one and one[14:15] == other[14:15] == "7"):
        return False
    return one[:_CLOCK_DIGITS] < other[:_CLOCK_DIGITS]


class Inheritance:
    """A tracker of which lines are inherited. It takes each line after the header, in order."""

    def __init__(self, header: Header) -> None:
        self._header = header
        self._copying = False
        self._marks_turns: bool | None = None  # Known from the first turn that was copied.
        self._copied_at: str | None = None

    def covers(self, line: Line) -> bool:
        own_start = self._header.subagent_history_start_ordinal
        if own_start is not None and line.ordinal is not None:
            self._copying = line.ordinal < own_start
        elif line.type == "session_meta":  # A legacy file has no ordinals, and marks no end.
            self._copying = self._copying or line.payload.id != self._header.id
        elif self._copying and line.kind == "task_started":
            self._copying = is_older(line.payload.turn_id, self._header.id)
            self._marks_turns = True
        elif self._copying and self._marks_turns is None and line.kind == "UserMessage":
            self._marks_turns = False
        elif self._copying and self._marks_turns is False:  # Only a pause shows the copy's end.
            self._copying = not _is_pause(self._copied_at, line.timestamp)
        self._copied_at = line.timestamp
        return self._copying


def _is_pause(earlier: str | None, later: str | None) -> bool:
    try:
        return datetime.fromisoformat(later or "") - datetime.fromisoformat(earlier or "") > _PAUSE
    except (ValueError, TypeError):
        return False
