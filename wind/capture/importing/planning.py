"""Decides which conversations an import takes, and why it leaves out each of the others."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from wind.agents import archives
from wind.agents.archives import Found, LeftOut
from wind.agents.base import Agent
from wind.capture import forgetting, recordings, spool
from wind.capture.importing import candidates, history
from wind.capture.importing.candidates import Candidate, Destination
from wind.model import credentials
from wind.model.manifest import Checkout
from wind.model.messages import hashed
from wind.model.records import LOCAL
from wind.stream import choose
from wind.stream.base import Stream
from wind.util import paths
from wind.util.errors import NotFound, Unavailable, WindError

ASKING_SECONDS = 10
CAPTURED = "captured by a connected session"
SHARED = "changed, but your organization can read the trace, so add --shared"


@dataclass
class Plan:
    wanted: list[Candidate] = field(default_factory=list)  # Newest first.
    left_out: list[tuple[Agent, LeftOut]] = field(default_factory=list)
    up_to_date: int = 0
    elsewhere: int = 0
    earlier: int = 0

    def leave_out(self, candidate: Candidate, why: str) -> None:
        self.left_out.append((candidate.agent, LeftOut(candidate.conversation, why)))


def make(
    to: Destination, *, here: Checkout | Path | None, since: float | None, ids: Sequence[str]
) -> Plan:
    """Plan an import of the conversations with those `ids`, or else of those `here` or anywhere."""
    plan, chosen = Plan(), {}
    everything = list(candidates.on_this_machine())
    for agent, found in _named(everything, ids) if ids else everything:
        if here and found.cwd and not candidates.belongs_to(found.cwd, here):
            plan.elsewhere += not isinstance(found, LeftOut)
        elif isinstance(found, LeftOut):
            plan.left_out.append((agent, found))
        elif since is not None and found.time < since:
            plan.earlier += 1
        else:
            chosen[agent.name, found.conversation] = Candidate(agent, found, to)
    if chosen:
        _learn_forgotten(to.stream)
    allowed = []
    for candidate in sorted(chosen.values(), key=lambda one: -one.source.time):
        if why := to.why_excluded(candidate.conversation):
            plan.leave_out(candidate, why)
        else:
            allowed.append(candidate)
    if allowed:
        _compare(plan, allowed, choose.open_stream(to.stream))
    return plan


def _named(everything: list[tuple[Agent, Found]], ids: Sequence[str]) -> list[tuple[Agent, Found]]:
    """Pick the conversations that have those ids, or ids that start so."""
    by_id = {x.conversation: (agent, x) for agent, x in everything if not isinstance(x, LeftOut)}
    picked: list[tuple[Agent, Found]] = []
    for given in ids:
        fitting = [given] if given in by_id else [one for one in by_id if one.startswith(given)]
        if len(fitting) > 1 or not given:
            raise WindError(f"{given!r} fits more than one conversation", hint="give more of it")
        unfit = [
            (agent, found)
            for agent, found in everything
            if isinstance(found, LeftOut) and given in Path(found.name).name
        ]
        if not (fitting or unfit):
            raise NotFound(
                f"there is no conversation {given} on this machine",
                hint="list them with: wind import --all --dry-run",
            )
        picked += [by_id[fitting[0]]] if fitting else unfit
    return picked


def _learn_forgotten(destination: str) -> None:
    """Ask every stream what was forgotten there. A local import passes over one that is down."""
    names = [login.url for login in credentials.logins()]
    for name in [*names, LOCAL] if paths.store().exists() else names:
        try:
            forgetting.learn_from(choose.open_stream(name, timeout=ASKING_SECONDS))
        except Unavailable as error:
            if name == destination:
                raise
            if destination != LOCAL:
                raise WindError(
                    f"wind must ask {name} what was forgotten there, and cannot: {error}",
                    hint=f"try again later; if you have left it, run: wind auth logout {name}",
                ) from None


def _compare(plan: Plan, allowed: list[Candidate], stream: Stream) -> None:
    """Add each candidate to the plan, by what the stream has of it."""
    held, states = stream.held([hashed(one.conversation) for one in allowed]), history.load()
    underway, captured = set(), set()
    for recording in recordings.find():
        if recording.manifest.stream == stream.name:
            if not recording.is_at_rest() or spool.entries(recording.trace_id):
                underway.add(recording.conversation)
            elif recording.progress().revision:
                captured.add(recording.conversation)
    for one in allowed:
        is_held, state = hashed(one.conversation) in held, states.get(one.trace_id)
        if is_held and state == one.state:
            plan.up_to_date += 1
        elif one.conversation in underway or (is_held and one.conversation in captured):
            plan.leave_out(one, CAPTURED)  # A second trace would repeat the captured turns.
        elif state == one.state + history.NO_TURN:
            plan.leave_out(one, archives.NO_TURN)
        elif is_held and (why := _why_not_updated(one, stream)):
            plan.leave_out(one, why)
        else:
            one.is_update = is_held
            plan.wanted.append(one)


def _why_not_updated(candidate: Candidate, stream: Stream) -> str | None:
    try:
        session = stream.trace(candidate.trace_id).session
    except NotFound:
        return CAPTURED
    is_wider = session.visibility != "private" and candidate.destination.visibility == "private"
    return SHARED if is_wider else None
