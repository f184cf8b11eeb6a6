"""Finds which messages were written by which run.

Any opencode on the machine can add to a session, so neither position nor time can tell. A user
message belongs to the run whose plugin named it, and an answer goes with the message it answers.
"""

from collections.abc import Sequence

from wind.agents.opencode import rows
from wind.agents.opencode.database import Database, Header
from wind.agents.runs import Run
from wind.model.records import Json


class Messages:
    """A conversation's messages, and its subagents'."""

    def __init__(self, database: Database, conversation: str) -> None:
        self._database = database
        self.sessions = database.family(conversation)
        self.headers = {one["id"]: database.headers(one["id"]) for one in self.sessions}
        asked = [_openers(self.headers[one["id"]]) for one in self.sessions]
        main = asked[0] if asked else []
        self.inherited = [x for x in main if rows.is_inherited(x.created, self.sessions[0])]
        self._own = [main[len(self.inherited) :], *asked[1:]]
        self.openers = {header.id for openers in asked for header in openers}

    def written_by(self, runs: Sequence[Run]) -> set[str]:
        """Return the ids of the user messages that those runs wrote."""
        recorded = [event for run in runs for event in run.events]
        announced = {event.turn for event in recorded if event.kind in ("prompt", "call")}
        announced = announced.union(*(run.repeated_turns for run in runs))
        answered = {event.turn for event in recorded if event.kind == "tool"}
        found = {name for run in runs if run.adopted for name in self._up_to_the_end_of(run)}
        for openers in self._own:
            for before, header in zip([None, *openers], openers, strict=False):
                follows = before.id if before and before.id in found else None
                if header.id in announced or (
                    header.id in answered and self._is_opencodes_own(header.id, follows)
                ):
                    found.add(header.id)
        return found

    def inherited_from(self, others: Sequence[Sequence[Run]]) -> dict[str, set[str]]:
        """Find the inherited messages that others wrote while connected, by conversation."""
        found = {}
        for runs in others if self.inherited else ():
            named = (e.turn for run in runs for e in run.events if e.turn and not e.subagent)
            if conversation := next(filter(None, map(self._database.session_of, named)), None):
                other = Messages(self._database, conversation)
                connected = other.written_by(runs)
                times = {header.created for header in other._own[0] if header.id in connected}
                if copies := {one.id for one in self.inherited if one.created in times}:
                    found[conversation] = copies
        return found

    def ancestors(self) -> list[str]:
        """Name the conversations that hold the originals, with "" for one that was deleted.

        A copy keeps its original's time.
        """
        times = [header.created for header in self.inherited if header.created is not None]
        holders = (self._database.sessions_written_at(time) or [""] for time in times)
        return sorted({one for names in holders for one in names})

    def messages(self, session: Json, kept: set[str]) -> list[Header]:
        """List the session's messages that go with the `kept` user messages."""
        found: list[Header] = []
        strays: list[Header] = []  # Of an unknown kind: kept unless next to what is withheld.
        after_kept = True
        for header in self.headers[session["id"]]:
            opener = header.id if header.id in self.openers else header.answers
            if opener not in self.openers:
                strays += [header] if after_kept else []
                continue
            after_kept = opener in kept
            found += [*strays, header] if after_kept else []
            strays = []
        return [*found, *strays] if found else []

    def _is_opencodes_own(self, message: str, follows: str | None) -> bool:
        """Tell whether opencode added the message itself, or repeated it after an overflow.

        Any other typed prompt that no hook announced was typed elsewhere.
        """
        return self._opening(message) != "typed" or (
            follows is not None and self._opening(follows) == "overflow"
        )

    def _opening(self, message: str) -> rows.Opening:
        return rows.opening(self._database.message(message).parts)

    def _up_to_the_end_of(self, run: Run) -> set[str]:
        main, turns = self._own[0], run.turns
        count = max((index + 1 for index, one in enumerate(main) if one.id in turns), default=0)
        if not count:
            return set()
        limit = (main[count].created or 0) if main[count:] else float("inf")
        children = [x for openers in self._own[1:] for x in openers if (x.created or 0) < limit]
        return {header.id for header in [*main[:count], *children]}


def _openers(headers: list[Header]) -> list[Header]:
    answered = {header.answers for header in headers if header.role == "assistant"}
    return [x for x in headers if x.role == "user" or (x.id in answered and not x.answers)]
