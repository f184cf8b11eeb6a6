"""What an agent's package provides. An adapter translates; shared code decides."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol

from msgspec import Struct

from wind.agents.events import Event
from wind.agents.runs import Run
from wind.errors import WindError
from wind.records import Billing, Json

Attention = Literal["working", "waiting", "idle"]


class Part(Struct):
    """One file of a transcript, cut down to what may be captured."""

    name: str
    size: int
    chunks: Callable[[], Iterator[bytes]]
    origin: Path | None = None


class Selection(Struct):
    parts: list[Part]
    partial: bool  # Some of the conversation was written while not connected, and is left out.


class TranscriptFiles(Protocol):
    def names(self) -> list[str]: ...
    def lines(self, name: str) -> Iterator[bytes]: ...


class Canary(Struct):
    """A made-up conversation: what to give the installed hook, in order."""

    environment: dict[str, str]
    payloads: list[Json]


class HookReader(Protocol):
    """The module `wind.agents.<name>.hook`, which imports next to nothing."""

    def launch_directory(self) -> str | None: ...

    def agent_pid(self) -> int | None: ...

    def parse(self, payload: Json) -> tuple[str, dict[str, Any]] | None:
        """The conversation's id and the fields of a `runs.Noted`; None to pass the event over."""

    def notice(self, message: str) -> str:
        """What a start hook prints to show the person a message."""


class Hooks(Protocol):
    def settings_path(self) -> Path: ...

    def install(self) -> bool:
        """Add or update wind's hooks; False if they were already right."""

    def remove(self) -> bool: ...

    def installed_command(self) -> str | None: ...

    def problems(self, worktree: Path | None) -> list[WindError]:
        """Whatever would keep the hooks from running there."""

    def canary(self, worktree: Path, scratch: Path, text: str) -> Canary: ...


class Agent(Protocol):
    """The module `wind.agents.<name>.adapter`."""

    NAME: str  # As typed after --agent.
    HARNESS: str  # As written in provenance.
    TITLE: str
    PROGRAM: str
    HOW_TO_INSTALL: str
    OLDEST_VERSION: tuple[int, ...]
    KEY_VARIABLES: tuple[str, ...]  # Their values are never written down.
    hooks: Hooks

    def billing(self) -> Billing:
        """Called with the environment that the hook had."""

    def resume_arguments(self, conversation: str) -> list[str]: ...

    def attention(self, runs: Sequence[Run], run: Run) -> Attention:
        """What the transcript's tail says of a live `run` whose turn no hook has closed."""

    def select(
        self, conversation: str, runs: Sequence[Run], others: Sequence[Sequence[Run]]
    ) -> Selection | None:
        """What the ended `runs` wrote, or None if they said nothing.

        `others` are the runs of the session's other conversations, which a fork may inherit from.
        """

    def read(self, transcript: TranscriptFiles) -> Iterator[Event]:
        """The main conversation, then each subagent's. Unreadable lines are passed over."""
