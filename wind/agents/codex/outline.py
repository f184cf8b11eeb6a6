"""Finds which bytes of a rollout belong to which turn."""

from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct, field

from wind.agents.codex import lines, rollouts
from wind.agents.codex.lines import Inheritance, Line
from wind.agents.codex.rollouts import Rollout
from wind.model import bundle

AT_ONCE = timedelta(seconds=1)

# `retelling`: a compaction, which repeats earlier turns. `loose`: between turns, or of none.
Role = Literal["header", "inherited", "turn", "retelling", "settings", "loose"]


class Turn(Struct, eq=False):
    start: int
    ordinal: int | None
    cwd: str | None
    began: str | None
    ids: set[str] = field(default_factory=set)  # A review has two: its own, and its reviewer's.
    root: str | None = None  # For a subagent's: the main thread's turn that it works for.
    prompted: bool = False
    asked_model: bool = False
    follows_on: bool = False  # It began the instant that the one before it was complete.
    under_way_at: int | None = None  # Where its prompt is or, failing that, its end.


class Stretch(Struct):
    start: int
    end: int
    role: Role
    turn: Turn | None = None


class Outline:
    def __init__(self, rollout: Rollout) -> None:
        self.rollout = rollout
        self.turns: list[Turn] = []
        self.stretches: list[Stretch] = []
        self.size = 0
        self._by_id: dict[str, Turn] = {}
        self._open: Turn | None = None
        self._reviewing = False
        self._completed_at: str | None = None
        self._cwd = rollout.header.cwd
        bundle.check_transcript(rollout.path)
        inheritance = Inheritance(rollout.header)
        for raw in rollouts.raw_lines(rollout.path):
            line = lines.parse(raw)
            if self.size == 0 and line.type == "session_meta":
                self._add(len(raw), "header")
            elif inheritance.covers(line):
                self._add(len(raw), "inherited")
            elif turn := self._turn_of(line):
                self._add(len(raw), "retelling" if line.retells_history else "turn", turn)
            else:
                is_settings = line.kind == "thread_settings_applied"
                self._add(len(raw), "settings" if is_settings else "loose")

    def _add(self, length: int, role: Role, turn: Turn | None = None) -> None:
        start, self.size = self.size, self.size + length
        last = self.stretches[-1] if self.stretches else None
        if last and (last.role, last.turn) == (role, turn) and role in ("turn", "inherited"):
            last.end = self.size
        else:
            self.stretches.append(Stretch(start, self.size, role, turn))

    def _turn_of(self, line: Line) -> Turn | None:
        """Find or begin the line's turn, by id if it has one: a slow command is logged late."""
        kind, named = line.kind, line.payload.turn_id
        if kind in ("task_complete", "thread_settings_applied"):  # A resume begins with the latter.
            self._completed_at = line.timestamp if kind == "task_complete" else None
        if line.is_about_thread:
            return None
        turn = self._by_id.get(named) if named else self._open
        if kind in lines.ENDINGS:  # A fork begins by ending a turn of its parent's.
            if turn and turn is self._open:
                self._open = None
        elif turn is None and (named or _is_conversation(line)):
            turn = self._begin(line)
        if turn:
            if kind == "turn_context" and isinstance(line.payload.cwd, str):
                turn.cwd = self._cwd = line.payload.cwd
            turn.asked_model |= kind == "turn_context"
            turn.prompted |= kind == "UserMessage"
            if turn.under_way_at is None and kind in ("UserMessage", *lines.ENDINGS):
                turn.under_way_at = self.size
        return turn

    def _begin(self, line: Line) -> Turn:
        named, root = line.payload.turn_id, line.payload.root_turn_id
        if not (self._reviewing and self._open and root in self._open.ids):
            self._open = Turn(self.size, line.ordinal, self._cwd, line.timestamp, root=root)
            self._open.follows_on = _is_at_once(self._completed_at, line.timestamp)
            self._completed_at = None
            self.turns.append(self._open)
        self._reviewing = line.kind == "EnteredReviewMode"
        if named:
            self._open.ids.add(named)
            self._by_id[named] = self._open
        return self._open


def _is_at_once(earlier: str | None, later: str | None) -> bool:
    try:
        return datetime.fromisoformat(later or "") - datetime.fromisoformat(earlier or "") < AT_ONCE
    except (ValueError, TypeError):
        return False


def _is_conversation(line: Line) -> bool:
    """Tell whether the line is conversation, not bookkeeping. Older versions logged no turns."""
    if line.type == "response_item":
        return line.payload.role != "developer"
    return line.retells_history or bool(line.payload.item.type)
