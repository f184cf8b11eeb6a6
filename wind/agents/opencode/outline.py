"""Divides an opencode conversation into turns, for `consent` to judge.

A turn is a user message with its answers. Any opencode on the machine can add to a session and
leaves no sign of which it was, so turns are given no directory: only the plugin's word counts.
"""

from collections.abc import Sequence
from itertools import pairwise

from msgspec.structs import replace

from wind.agents import consent
from wind.agents.consent import Consent, Entry
from wind.agents.opencode import rows
from wind.agents.opencode.database import Database, Header
from wind.agents.runs import HookEvent, Run
from wind.model.records import Json

_END_OF_TIME = 1 << 62


class Messages:
    """A conversation's messages, and its subagents'."""

    def __init__(self, database: Database, conversation: str) -> None:
        self._database = database
        self.sessions = database.family(conversation)
        self.headers = {
            one["id"]: [x for x in database.headers(one["id"]) if not x.id.startswith(rows.HANDOFF)]
            for one in self.sessions
        }
        asked = [_openers(self.headers[one["id"]]) for one in self.sessions]
        main = asked[0] if asked else []
        self.inherited = [x for x in main if rows.is_inherited(x.created, self.sessions[0])]
        self._own = [main[len(self.inherited) :], *asked[1:]]
        self.openers = {header.id for openers in asked for header in openers}

    def decide(self, runs: Sequence[Run]) -> Consent:
        """Decide on each turn. Its position is the time at which it was made."""
        entries = {
            header.id: Entry(ids={header.id}, position=header.created or 0)
            for openers in self._own
            for header in openers
        }
        # The plugin names a prompt that this process only answered, wherever it was typed.
        answered = {e.turn for run in runs for e in run.events if e.kind == "tool"}
        typed = {one for one in entries if one in answered and self._opening(one) == "typed"}
        for before, header in (pair for openers in self._own for pair in pairwise(openers)):
            if header.id in typed and self._opening(before.id) == "overflow":  # It is repeated.
                entries[header.id].origin, entries[header.id].follows = "agent", entries[before.id]
        main = self._own[0]
        ends = {one.id: _END_OF_TIME for one in main}
        ends |= {one.id: following.created or 0 for one, following in pairwise(main)}

        def translated(event: HookEvent) -> HookEvent:
            wrote = event.kind in ("prompt", "call") or (
                event.kind == "tool" and event.turn not in typed
            )
            # Another process can type first into a session that this one made.
            source = "resume" if event.begins_run else event.source
            size, turn = ends.get(event.turn or ""), event.turn if wrote else None
            return replace(event, transcript=None, size=size, turn=turn, source=source)

        ordered = sorted(entries.values(), key=lambda entry: entry.position)
        return consent.decide(
            ordered, [replace(run, events=[*map(translated, run.events)]) for run in runs]
        )

    def inherited_from(self, others: Sequence[Sequence[Run]]) -> dict[str, set[str]]:
        """Find the inherited messages that others wrote while connected, by conversation.

        A copy keeps its original's time.
        """

        def connected(runs: Sequence[Run]) -> set[str]:
            other = Messages(self._database, runs[0].conversation)
            written = {name for entry in other.decide(runs).owners for name in entry.ids}
            times = {header.created for header in other._own[0] if header.id in written}
            return {one.id for one in self.inherited if one.created in times}

        return consent.connected_originals({one.id for one in self.inherited}, others, connected)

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

    def _opening(self, message: str) -> rows.Opening:
        return rows.opening(self._database.message(message).parts)


def _openers(headers: list[Header]) -> list[Header]:
    answered = {header.answers for header in headers if header.role == "assistant"}
    return [x for x in headers if x.role == "user" or (x.id in answered and not x.answers)]
