"""Finds the conversations on this machine, and the place that each belongs to."""

from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path

from msgspec import Struct

from wind import git
from wind.agents import archives, registry
from wind.agents.archives import Found, Importable
from wind.agents.base import Agent
from wind.capture import exclusions, handoffs, recordings
from wind.model import records
from wind.model.manifest import Checkout
from wind.model.messages import hashed
from wind.model.records import LOCAL, Descriptor, Visibility
from wind.util import locations, log

REASONS_TO_EXCLUDE = {
    exclusions.FORGOTTEN: "forgotten",
    exclusions.OFF: "held with WIND_TRACE=off",
}
KEPT_LOCAL = "run by a daemon that hid WIND_TRACE, so kept on this machine"


class Destination(Struct, dict=True):
    stream: str
    visibility: Visibility
    account: str | None = None
    organization: str | None = None
    declined: frozenset[str] = frozenset()  # Those that the person was offered and left out.

    def why_excluded(self, conversation: str) -> str | None:
        """Return why the conversation must not go there, or None if it may."""
        for reason, wording in REASONS_TO_EXCLUDE.items():
            if exclusions.has(conversation, reason):
                return wording
        return KEPT_LOCAL if conversation in self._kept_local else None

    def excludes(self, conversation: str) -> bool:
        """Answer as an `archives.IsExcluded`."""
        if not conversation:
            return exclusions.has_any(*REASONS_TO_EXCLUDE)
        if conversation in self.declined or handoffs.has(conversation):  # It holds another's words.
            return True
        return self.why_excluded(conversation) is not None

    @cached_property
    def _kept_local(self) -> set[str]:
        found = recordings.find() if self.stream != LOCAL else ()
        return {one.conversation for one in found if one.session.endswith(locations.BACKGROUND)}


class Candidate(Struct):
    agent: Agent
    source: Importable
    destination: Destination
    is_update: bool = False  # An earlier import took it, and it has changed since.

    @property
    def conversation(self) -> str:
        return self.source.conversation

    @property
    def checkout(self) -> Checkout | None:
        return checkout_of(self.source.cwd)

    @property
    def place(self) -> Path:
        """The main checkout of its repository, or else its own folder."""
        if self.checkout is None:
            return self.source.cwd
        common_dir = self.checkout.common_dir
        return common_dir.parent if common_dir.name == ".git" else common_dir

    @property
    def repository(self) -> str | None:
        return _repository(self.checkout.common_dir) if self.checkout else None

    @property
    def state(self) -> str:
        source = self.source
        return hashed(f"{source.size} {source.time} {source.state}")[:16]

    @property
    def session_id(self) -> str:
        to = self.destination
        return records.import_session(to.stream, to.account, self.agent.harness, self.conversation)

    @property
    def trace_id(self) -> str:
        return records.trace_id(self.session_id, self.agent.harness, self.conversation)

    def session(self) -> Descriptor:
        to, folder = self.destination, self.source.cwd.name or "/"
        return Descriptor(
            id=self.session_id,
            title=(self.source.branch or "imported")[:500],  # Until the stream has read the trace.
            visibility=to.visibility,
            project=self.repository or folder.encode(errors="replace").decode(),
            stream=to.stream,
            account=to.account,
            organization=to.organization,
        )


def on_this_machine() -> Iterator[tuple[Agent, Found]]:
    for agent in registry.every():
        try:
            for found in agent.importable():
                yield agent, found
        except Exception as error:  # One agent's folder must not hide the others'.
            yield agent, archives.unreadable(agent.settings.config_dir(), error)


def belongs_to(cwd: Path, here: Checkout | Path) -> bool:
    """Tell whether `cwd` is in that repository's worktrees, or under that folder."""
    if isinstance(here, Path):
        return cwd.is_relative_to(here)
    checkout = checkout_of(cwd)
    return checkout is not None and checkout.common_dir == here.common_dir


@cache
def checkout_of(cwd: Path) -> Checkout | None:
    try:
        return (Checkout.find(cwd) or _former_home(cwd)) if cwd.is_absolute() else None
    except (OSError, ValueError):
        return None


def _former_home(cwd: Path) -> Checkout | None:
    """Find a removed directory's repository: one around it, or one beside `worktrees/`."""
    if cwd.exists():
        return None
    for place in [cwd, *cwd.parents]:
        if place.parent.name == "worktrees" and place.parent.parent.is_dir():
            siblings = [
                x for x in place.parent.parent.iterdir() if place.name.startswith(f"{x.name}-")
            ]
            for sibling in sorted(siblings, key=lambda path: -len(path.name)):
                if (sibling / ".git").exists():
                    return Checkout.find(sibling)
        if place.exists():
            return Checkout.find(place)
    return None


@cache
def _repository(common_dir: Path) -> str | None:
    return log.best_effort("remote", lambda: git.repository(common_dir))
