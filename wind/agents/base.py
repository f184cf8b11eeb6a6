"""What an agent's package provides. An adapter translates; shared code decides."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal, Protocol

from msgspec import Struct

from wind.agents.runs import HookEvent, Run
from wind.model.events import Event
from wind.model.records import Billing, Json
from wind.util import files
from wind.util.errors import WindError

Attention = Literal["working", "waiting", "idle"]
# What a hook can see of the person's WIND_TRACE. `own`: it is in the hook's environment. `on` and
# `off`: a daemon runs the hook, and its clients say so. `hidden`: a daemon does, and none says.
Switch = Literal["own", "on", "off", "hidden"]


class Part(Struct):
    """One file of a transcript, cut down to what may be captured."""

    name: str
    size: int
    chunks: Callable[[], Iterator[bytes]]
    origin: Path | None = None

    @classmethod
    def of(cls, name: str, path: Path, spans: list[files.Span]) -> "Part":
        size = sum(end - start for start, end in spans)
        return cls(name, size, partial(files.read_spans, path, spans), path)


class Selection(Struct):
    parts: list[Part]
    partial: bool  # Some of the conversation was written while not connected, and is left out.
    digest: str = ""  # Of the contents, where they can change and keep their size.
    ancestors: list[str] = []  # For a fork: the conversations that it continues, where known.
    inherits: list[str] = []  # Those of them whose lines are in `parts`.

    only_counted: ClassVar[bool] = True

    def names(self) -> list[str]:
        return [part.name for part in self.parts]

    def lines(self, name: str) -> Iterator[bytes]:
        part = next(part for part in self.parts if part.name == name)
        return files.lines(files.line_blocks(part.chunks()))


class Importable(Struct):
    """A conversation that the agent has on disk, for `wind import`."""

    conversation: str
    cwd: Path
    branch: str | None
    time: float  # When it was last written to.
    size: int
    # Given a test of which conversations are excluded, since a fork must not repeat their lines.
    # The empty id asks whether any is, for lines whose conversation is no longer known.
    select: Callable[[Callable[[str], bool]], Selection | None]


class SearchOrigin(Struct):
    """Where in a conversation a search is being made."""

    turn: str
    call: str | None
    by_subagent: bool = False
    launched_by: str | None = None  # For a subagent: the call, in that turn, that started it.
    # For a call that is on disk only once it is over: the turn's text so far, or "" if unknown.
    said_before: str | None = None


class TranscriptFiles(Protocol):
    @property
    def only_counted(self) -> bool:
        """Whether the reader may leave tools' results out."""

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

    def switch(self, worktree: str) -> Switch: ...

    def parse(self, payload: Json) -> tuple[str, dict[str, Any]] | None:
        """The conversation's id and the fields of a `runs.HookEvent`; None to pass the event over.

        Two more fields are dicts, and are not recorded. `content` goes to `Live.await_end`.
        `journal` is for what the transcript lacks: it is scrubbed and added to the run's journal.
        `launched_in` replaces the payload's `cwd` where `launch_directory` gives none.
        `belongs_to`, alone, hands the payload to the agent of that name.
        """

    def reply(self, for_model: str, for_person: str) -> str:
        """What a start hook prints. Either text may be empty."""

    def conversation_in_shell(self) -> str | None:
        """If this agent ran the present process as a command: its id, or "" if it gives none."""


class Hooks(Protocol):
    def config_dir(self) -> Path:
        """The agent's own folder, which shows that it has been used here."""

    def settings_path(self) -> Path: ...

    def install(self) -> bool:
        """Add or update wind's hooks; False if they were already right."""

    def register_mcp(self, *, only_mend: bool) -> bool:
        """Add or update `wind mcp` among its servers; False if nothing was written."""

    def remove(self) -> bool:
        """The hooks and the MCP server."""

    def installed_command(self) -> str | None: ...

    def problems(self, worktree: Path | None) -> list[WindError]:
        """Whatever would keep the hooks from running there. A `Harmless` one loses no trace."""

    def canary(self, worktree: Path, scratch: Path, text: str) -> Canary: ...


class Turns(Protocol):
    """One turn of a conversation that is going on, for the turn record."""

    REPORTS_INTERRUPTED: bool

    def conversation_in_mcp(self, meta: Json) -> str | None:
        """From a tool call's `_meta`, or from this MCP server's environment."""

    def locate(self, runs: Sequence[Run], query: str, meta: Json | None) -> SearchOrigin | None:
        """`meta` is None for a search from the shell. None if the search marks no turn."""

    def read(self, runs: Sequence[Run], turn: str) -> list[Event]:
        """The turn's main thread as far as it is on disk, from its prompt on."""

    def await_end(self, runs: Sequence[Run], stop: HookEvent, content: Json) -> list[Event] | None:
        """The turn that `stop` closed, once it is on disk; None if it went on after all."""


class Agent(Protocol):
    """The module `wind.agents.<name>.adapter`."""

    NAME: str  # As typed after --agent.
    HARNESS: str  # As written in provenance.
    TITLE: str
    PROGRAM: str
    HOW_TO_INSTALL: str
    OLDEST_VERSION: tuple[int, ...]
    KEY_VARIABLES: tuple[str, ...]  # Their values are never written down.
    OWNS_TRANSCRIPT: bool  # False where the file that hooks name holds more than the conversation.
    ADVICE: str  # Something that `wind doctor` always says of it, or "".
    hooks: Hooks
    turns: Turns

    def launch_arguments(self, arguments: list[str]) -> list[str]:
        """What `wind up` passes it, given the person's own arguments."""

    def environment_is_own(self, run: Run) -> bool:
        """False where hooks inherit another terminal's. Called with the hook's environment."""

    def billing(self, runs: Sequence[Run]) -> Billing:
        """Called with the environment that the hook had."""

    def resume_arguments(self, conversation: str) -> list[str]: ...

    def attention(self, runs: Sequence[Run], run: Run) -> Attention:
        """What the transcript's tail says of a live `run` whose turn no hook has closed."""

    def transcripts(self, runs: Sequence[Run]) -> list[Path]:
        """The files that hooks named, wherever the agent has since moved them."""

    def select(
        self, conversation: str, runs: Sequence[Run], others: Sequence[Sequence[Run]]
    ) -> Selection | None:
        """What the ended `runs` wrote, or None if they said nothing.

        `others` are the runs of the session's other conversations, which a fork may inherit from.
        """

    def read(self, transcript: TranscriptFiles) -> Iterator[Event]:
        """The main conversation, then each subagent's. Unreadable lines are passed over."""

    def earlier(self) -> Iterator[Importable]:
        """Every conversation on this machine, cheaply: the work is left to its `select`."""
