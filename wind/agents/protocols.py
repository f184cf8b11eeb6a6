"""The parts of an agent that are modules of their own. `base.Agent` ties them together."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Protocol

from msgspec import Struct

from wind.agents.runs import HookEvent, Run
from wind.model.events import Event
from wind.model.records import Json
from wind.util.errors import WindError

# What a hook can see of the person's WIND_TRACE. `own`: it is in the hook's environment. `on` and
# `off`: a daemon runs the hook, and its clients say so. `hidden`: a daemon does, and none says.
Switch = Literal["own", "on", "off", "hidden"]


class HookReader(Protocol):
    """The module `wind.agents.<name>.hook`, which imports next to nothing."""

    def launch_directory(self) -> str | None: ...

    def agent_pid(self) -> int | None: ...

    def switch(self, worktree: str, source: str | None) -> Switch:
        """Say what can be seen of WIND_TRACE. `source` is how the run began, at its start."""

    def parse(self, payload: Json) -> tuple[str, dict[str, Any]] | None:
        """Return the conversation's id and the fields of a `runs.HookEvent`; None to skip it.

        Two more fields are dicts, and are not recorded. `content` goes to `Live.await_end`,
        and gives the board a `cause` of failure, a `question`, or a `tool` and its `arguments`.
        `journal` is for what the transcript lacks: it is scrubbed and added to the run's journal.
        `launched_in` replaces the payload's `cwd` where `launch_directory` gives none.
        `belongs_to`, alone, hands the payload to the agent of that name.
        """

    def reply(self, for_model: str, for_person: str) -> str:
        """Build what a start hook prints. Either text may be empty."""

    def conversation_in_shell(self) -> str | None:
        """Return the conversation's id ("" if it gives none) if this agent ran this command."""


class Canary(Struct):
    """A made-up conversation: what to give the installed hook, in order."""

    environment: dict[str, str]
    payloads: list[Json]


class Settings(Protocol):
    """The module `wind.agents.<name>.settings`: wind's entries in the agent's own settings."""

    def config_dir(self) -> Path:
        """Return the agent's own folder, which exists if it has been used here."""

    def settings_path(self) -> Path: ...

    def install(self) -> bool:
        """Add or update wind's hooks; False if they were already right."""

    def register_mcp(self, *, only_mend: bool) -> bool:
        """Add or update `wind mcp` among its servers; False if nothing was written."""

    def remove(self) -> bool:
        """Remove wind's hooks and MCP server."""

    def installed_command(self) -> str | None: ...

    def problems(self, worktree: Path | None) -> list[WindError]:
        """List what would keep the hooks from running there. A `Harmless` one loses no trace."""

    def canary(self, worktree: Path, scratch: Path, text: str) -> Canary: ...


class SearchOrigin(Struct):
    """The place in a conversation where a search is being made."""

    turn: str
    call: str | None
    by_subagent: bool = False
    launched_by: str | None = None  # For a subagent: the call, in that turn, that started it.
    # For a call that is on disk only once it is over: the turn's text so far, or "" if unknown.
    text_before: str | None = None


class Attention(Struct):
    """What a live run is doing. One wait has one `since`, so that it is announced once."""

    state: Literal["working", "waiting", "idle"]
    since: float | None = None  # None where hooks tell it best.
    turn: str | None = None  # Likewise.


class Live(Protocol):
    """The module `wind.agents.<name>.live`: a conversation that is going on."""

    REPORTS_INTERRUPTED: bool
    NEEDS_POLLING: bool  # Whether it can fail or ask with no hook.

    def attention(self, runs: Sequence[Run], run: Run) -> Attention:
        """Tell from the transcript's tail what `run` is doing in a turn that no hook has closed."""

    def conversation_in_mcp(self, meta: Json) -> str | None:
        """Find the conversation's id in a call's `_meta`, or in this MCP server's environment."""

    def locate(self, runs: Sequence[Run], query: str, meta: Json | None) -> SearchOrigin | None:
        """Find the turn that is searching, if any. `meta` is None for a search from the shell."""

    def read(self, runs: Sequence[Run], turn: str) -> list[Event]:
        """Read the turn's main thread as far as it is on disk, from its prompt on."""

    def await_end(self, runs: Sequence[Run], stop: HookEvent, content: Json) -> list[Event] | None:
        """Wait until the turn that `stop` closed is on disk, and return it; None if it went on."""
