"""What an agent's package provides. An adapter translates; shared code decides."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from wind.agents.archives import Found
from wind.agents.identity import LineFormat
from wind.agents.protocols import Live, Settings
from wind.agents.runs import Run
from wind.agents.transcripts import Part, Selection, TranscriptFiles
from wind.agents.writing import Exchange, Target
from wind.model.events import Event
from wind.model.records import Billing

Runs = Sequence[Run]  # Of one conversation.


@dataclass(frozen=True, kw_only=True)
class Agent:
    """An agent's adapter: `AGENT` in `wind.agents.<name>.adapter`.

    Hooks skip it, and import `<name>.hook` alone.
    """

    name: str  # As typed after --agent.
    harness: str  # As written in provenance.
    title: str
    program: str
    how_to_install: str
    oldest_version: tuple[int, ...] = ()
    caveat: str = ""  # Something that `wind doctor` always says of it.

    settings: Settings
    live: Live
    # What `wind up` passes it, given the person's own arguments and a conversation to resume.
    arguments: Callable[[list[str], str | None], list[str]]

    # These three are called with the hook's environment. A key's value is never written down.
    key_variables: Callable[[], tuple[str, ...]]
    billing: Callable[[Runs], Billing]
    environment_is_own: Callable[[Run], bool] = lambda run: True  # False for a daemon's.

    transcripts: Callable[[Runs], list[Path]]  # What hooks named, wherever it has moved since.
    shares_transcript: bool = False  # Whether that file holds other conversations too.
    # The turns that a conversation's runs have finished. A fork may inherit from other runs.
    select: Callable[[str, Runs, Sequence[Runs]], Selection | None]
    # A shortcut, where each file was selected whole up to the given size. It judges only the
    # rest, and gives None unless hooks announced all of that.
    select_grown: Callable[[str, Runs, Mapping[str, int]], list[Part] | None] = lambda *_: None
    importable: Callable[[], Iterator[Found]]  # Every conversation on this machine.
    read: Callable[[TranscriptFiles], Iterator[Event]]  # Unreadable lines are passed over.
    lines: LineFormat
    # Begins a conversation with that history, and returns its id. Else the agent gets a brief.
    write: Callable[[Sequence[Exchange], Target], str] | None = None
