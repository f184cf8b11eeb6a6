"""Adds a conversation's events up, in the same way for every agent."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import attrgetter

import msgspec

from wind.model import events
from wind.model.records import ModelUse, Provenance, Subagents, Tokens, Unread

_COUNTED = ("models", "service_tiers", "speeds", "tools", "mcp_servers", "subagents", "unread")


class _Call(msgspec.Struct, gc=False):
    name: str
    mcp_server: str | None


@dataclass
class Tally:
    threads: int = 0
    turns: int = 0
    responses: dict[str, events.Response] = field(default_factory=dict)
    calls: dict[str, _Call] = field(default_factory=dict)
    turns_answered: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))

    def models(self, *, with_turns: bool) -> dict[str, ModelUse]:
        models, by_model = {}, defaultdict(list)
        for answer in self.responses.values():
            by_model[answer.model].append(answer)
        for model, turns in self.turns_answered.items():
            answers = by_model[model]
            used = [answer.tokens for answer in answers]
            if used:
                models[model] = ModelUse(
                    **msgspec.structs.asdict(summed(used)),
                    responses=None if any(answer.whole_turn for answer in answers) else len(used),
                    turns=len(turns) if with_turns else None,
                )
        return models

    def tools(self) -> dict[str, int]:
        return _counts(call.name for call in self.calls.values())

    def service_tiers(self) -> dict[str, int]:
        return _counts(answer.service_tier for answer in self.responses.values())

    def speeds(self) -> dict[str, int]:
        return _counts(answer.speed for answer in self.responses.values())


@dataclass
class Totals:
    main: Tally = field(default_factory=Tally)
    subagents: Tally = field(default_factory=Tally)
    summary: events.Summary = field(default_factory=lambda: events.Summary(None, None, None))
    unread_rows: Counter[str] = field(default_factory=Counter)  # By kind.
    unread_files: list[str] = field(default_factory=list)
    _current: Tally | None = None

    def add(self, event: events.Event) -> None:
        tally = self._current or self.main
        if type(event) is events.Response:  # `isinstance` is slow where a Struct does not match.
            tally.responses[event.id] = event
            tally.turns_answered[event.model].add(tally.turns)
        elif type(event) is events.ToolCall:  # Without its tool, which pins the whole line.
            tally.calls[event.id] = _Call(event.name, event.mcp_server)
        elif type(event) is events.Prompt:
            tally.turns += 1
        elif type(event) is events.Thread:
            own = self.subagents if event.subagent else self.main
            self._current = Tally() if event.inherited else own
            self._current.threads += 1
        elif type(event) is events.Summary:
            self.summary = event
        elif type(event) is events.Unread:
            if event.kind:
                self.unread_rows[event.kind] += event.rows
            else:
                self.unread_files.append(event.file)

    def write_to(self, provenance: Provenance, configured_servers: set[str]) -> None:
        """Set the fields of `provenance` that count what is in the transcript."""
        main, subagents = self.main, self.subagents
        provenance.models = main.models(with_turns=True)
        provenance.service_tiers = main.service_tiers()
        provenance.speeds = main.speeds()
        provenance.tools = main.tools()
        provenance.mcp_servers = self._server_names(configured_servers)
        provenance.subagents = Subagents(
            subagents.threads, subagents.models(with_turns=False), subagents.tools()
        )
        unread = Unread(dict(self.unread_rows), len(self.unread_files))
        provenance.unread = None if unread == Unread() else unread

    def _server_names(self, configured: set[str]) -> list[str]:
        """Name the MCP servers used, as configured: tool names drop a name's punctuation."""
        spelled = {
            re.sub(r"[^\w-]", "_", name, flags=re.ASCII): name for name in sorted(configured)
        }
        calls = [*self.main.calls.values(), *self.subagents.calls.values()]
        names = set()
        for used in {call.mcp_server for call in calls if call.mcp_server}:
            fitting = [short for short in spelled if f"{used}__".startswith(f"{short}__")]
            names.add(spelled[max(fitting, key=len)] if fitting else used)
        return sorted(names)


def add_up(conversation: Iterable[events.Event]) -> Totals:
    totals = Totals()
    for event in conversation:
        totals.add(event)
    return totals


def add_counts(to: Provenance, counts: Provenance, sign: int = 1) -> None:
    """Add to `to` all that `Totals.write_to` set in `counts`, or with a `sign` of -1 take it."""

    def tally(one: dict[str, int] | None, other: dict[str, int] | None) -> dict[str, int]:
        total = Counter(one)
        total.update({name: sign * count for name, count in (other or {}).items()})
        return dict(+total)

    def models(one: dict[str, ModelUse], other: dict[str, ModelUse]) -> dict[str, ModelUse]:
        total = dict(one)
        for model, use in other.items():
            pairs = zip(
                *map(msgspec.structs.astuple, (total.get(model, ModelUse()), use)), strict=True
            )
            total[model] = ModelUse(*(sum_known([a, b and sign * b]) for a, b in pairs))
        return {model: use for model, use in total.items() if use.responses != 0}

    to.models = models(to.models or {}, counts.models or {})
    to.tools, to.speeds = tally(to.tools, counts.tools), tally(to.speeds, counts.speeds)
    to.service_tiers = tally(to.service_tiers, counts.service_tiers)
    to.mcp_servers = sorted({*(to.mcp_servers or ()), *(counts.mcp_servers or ())})
    one, other = (x.subagents or Subagents(0, {}, {}) for x in (to, counts))
    to.subagents = Subagents(
        one.count + sign * other.count,
        models(one.models, other.models),
        tally(one.tools, other.tools),
    )
    ours, theirs = to.unread or Unread(), counts.unread or Unread()
    unread = Unread(tally(ours.rows, theirs.rows), ours.files + sign * theirs.files)
    to.unread = None if unread == Unread() else unread


def copy_counts(to: Provenance, counts: Provenance) -> None:
    for name in _COUNTED:
        setattr(to, name, getattr(counts, name))


def summed(used: list[Tokens]) -> Tokens:
    return Tokens(*(sum_known(map(attrgetter(name), used)) for name in Tokens.__struct_fields__))


def sum_known(counts: Iterable[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


def _counts(values: Iterable[str | None]) -> dict[str, int]:
    return dict(Counter(filter(None, values)))
