"""Divides a Codex rollout into turns, for `consent` to judge."""

from wind.agents import stretches
from wind.agents.codex import lines, older, rollouts
from wind.agents.codex.inheritance import Inheritance
from wind.agents.codex.lines import Line
from wind.agents.codex.rollouts import Rollout
from wind.agents.consent import NOWHERE, Entry
from wind.agents.stretches import Stretch
from wind.model import bundle
from wind.model.records import epoch_seconds

AT_ONCE_SECONDS = 1


class Turn(Entry, eq=False, kw_only=True):
    start: int
    ordinal: int | None
    root: str | None  # For a subagent's: the main thread's turn that it works for.
    asked_model: bool = False
    under_way_at: int | None = None  # Where its prompt is or, failing that, its end.


class Outline:
    """A file's turns from byte `start`, and the bytes of each. `origin` is the file's position."""

    def __init__(self, rollout: Rollout, origin: int | None = None, start: int = 0) -> None:
        self.rollout, self.origin = rollout, origin
        self.turns: list[Turn] = []
        self.stretches: list[Stretch] = []
        self.size = start
        self.has_handoff = False
        self._by_id: dict[str, Turn] = {}
        self._open: Turn | None = None
        self._reviewing = False
        self._completed_at: float | None = None
        self._may_be_reopened = True
        self._setup: list[Stretch] = []  # The loose lines from the latest settings on.
        self._cwd = rollout.header.cwd
        bundle.check_transcript(rollout.path)
        inheritance = Inheritance(rollout.header)
        for raw in rollouts.raw_lines(rollout.path, start):
            line, end = older.parse(raw), self.size + len(raw)
            self.has_handoff |= bool(line.wind_handoff)
            if line.wind_handoff or (self.size and inheritance.covers(line)):
                stretches.extend(self.stretches, Stretch(self.size, end, quotes_history=True))
            else:
                self._add(line, end)
            self.size = end
        for stretch in self._setup:  # No turn followed, so any process may have opened the thread.
            stretch.quotes_history = True

    def _add(self, line: Line, end: int) -> None:
        turn = self._turn_of(line)
        quotes = line.retells_history or line.kind == "thread_name_updated"
        stretch = Stretch(self.size, end, turn, turn is None and bool(line.type), quotes)
        stretches.extend(self.stretches, stretch)
        if line.kind == "thread_settings_applied":
            self._setup = [stretch]
        elif self._setup and stretch.is_loose:
            self._setup.append(stretch)

    def _turn_of(self, line: Line) -> Turn | None:
        """Find or begin the line's turn, by id if it has one: a slow command is logged late."""
        kind, named = line.kind, line.payload.turn_id
        if kind == "task_complete":
            self._completed_at, self._may_be_reopened = epoch_seconds(line.timestamp), False
        elif kind == "turn_aborted":  # After the settings, it is a resume ending a dead turn.
            self._may_be_reopened = bool(self._setup)
        elif kind == "thread_settings_applied":  # A resume begins with it.
            self._completed_at, self._may_be_reopened = None, True
            self._cwd = lines.string_in(line.payload.thread_settings, "cwd") or self._cwd
        if line.is_about_thread:
            return None
        turn = self._by_id.get(named) if named else self._open
        if kind in lines.ENDINGS:  # A fork begins by ending a turn of its parent's.
            if turn and turn is self._open:
                self._open = None
        elif turn is None and (named or _is_conversation(line)):
            turn = self._begin(line)
        if turn:
            self._describe(turn, line)
        if turn and kind not in lines.ENDINGS:
            self._setup = []
        return turn

    def _begin(self, line: Line) -> Turn:
        named, root = line.payload.turn_id, line.payload.root_turn_id
        if not (self._reviewing and self._open and root in self._open.ids):
            self._open = self._new_turn(line)
            self.turns.append(self._open)
        self._reviewing = line.kind == "EnteredReviewMode"
        if named:
            self._open.ids.add(named)
            self._by_id[named] = self._open
        return self._open

    def _new_turn(self, line: Line) -> Turn:
        time = epoch_seconds(line.timestamp)
        turn = Turn(start=self.size, ordinal=line.ordinal, root=line.payload.root_turn_id)
        turn.time, turn.directory, turn.origin = time, self._cwd, "command"
        turn.position = NOWHERE if self.origin is None else self.origin + self.size
        turn.same_process = None if self._may_be_reopened else True
        if time and self._completed_at and time - self._completed_at < AT_ONCE_SECONDS:
            turn.follows = self.turns[-1] if self.turns else None
        for stretch in self._setup:
            stretch.entry, stretch.is_loose = turn, False
        self._completed_at, self._may_be_reopened = None, True
        return turn

    def _describe(self, turn: Turn, line: Line) -> None:
        kind = line.kind
        if kind == "turn_context":
            turn.asked_model = True
            if isinstance(line.payload.cwd, str):
                turn.directory = self._cwd = line.payload.cwd
            # Working toward a goal, Codex begins a turn the instant that the last is complete.
            if turn.follows and turn.origin == "command":
                turn.origin = "agent"
        elif kind == "UserMessage":
            turn.origin, turn.follows = "prompt", None
        if turn.under_way_at is None and kind in ("UserMessage", *lines.ENDINGS):
            turn.under_way_at = self.size


def _is_conversation(line: Line) -> bool:
    """Tell whether the line is conversation, not bookkeeping. Older versions logged no turns."""
    if line.type == "response_item":
        return line.payload.role != "developer"
    return line.retells_history or bool(line.payload.item.type)
