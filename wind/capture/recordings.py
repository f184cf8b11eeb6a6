"""A recording: the folder in `sessions/` about one conversation in one session."""

import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from wind.agents import registry, runs
from wind.agents.base import Agent
from wind.agents.runs import HookEvent, Kind, Run
from wind.capture import exclusions
from wind.model import manifest, records
from wind.model.manifest import Checkout, Manifest
from wind.model.records import Tokens
from wind.util import files, formats, locations, log, paths
from wind.util.errors import WindError

VERSION = 1
_PROGRESS = "progress.json"
_REQUESTS = ".requests"
_decode = msgspec.json.Decoder(HookEvent).decode


class Progress(Struct):
    version: int = VERSION
    revision: int = 0  # The last one assigned, whether or not its capture finished.
    handled: int = 0  # How many events of ended runs the last capture covered.
    contents: str = ""  # A digest of its files' names and sizes.
    redactions: dict[str, int] = field(default_factory=dict)
    tokens: Tokens | None = None  # All that the last capture counted.
    inherits: list[str] = field(default_factory=list)  # As in its trace.
    finished_at: float = 0  # When the last turn of a running conversation that it covered ended.
    chain: str = ""  # The `Link.chain` of a running conversation's captures, until the last.
    dropped_at: float = 0  # When the last turn ended that a disconnect has had withdrawn.


class Recording:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.session, self.agent_name, self.conversation = folder.name.split(".")
        self._read: tuple[tuple[int, list[str]], list[HookEvent]] = (0, []), []
        self._mend_hint = f"mend it, or give up this conversation by deleting {folder}"

    @property
    def agent(self) -> Agent:
        return registry.get(self.agent_name)

    @property
    def trace_id(self) -> str:
        return records.trace_id(self.session, self.agent.harness, self.conversation)

    @cached_property
    def manifest(self) -> Manifest:
        """Read the manifest that the first hook copied. If damaged, restore the worktree's."""
        path = self.folder / locations.RECORDING_MANIFEST
        try:
            if found := manifest.read(path, hint=self._mend_hint):
                return found
            raise WindError(f"{self.folder} has no manifest", hint=self._mend_hint)
        except WindError:
            worktree = self.worktree()
            original = Checkout.require(worktree).manifest() if worktree else None
            if original is None or original.id != self.session:
                raise
            formats.write_json(path, original)
            return original

    def events(self) -> list[HookEvent]:
        state = self.size(), self._unwritten()
        if state != self._read[0]:  # Both only ever grow.
            data = locations.read(str(self.folder / locations.RECORDING_EVENTS)) or b""
            found = list(_parsed([*data.split(b"\n"), *state[1]]))
            self._read = state, sorted(found, key=lambda one: one.time) if state[1] else found
        return list(self._read[1])

    def size(self) -> int:
        return events_size(str(self.folder))

    def _unwritten(self) -> list[str]:
        """List the events that a full disk could store only as the names of empty files."""
        names = sorted(os.listdir(self.folder)) if self.folder.is_dir() else []
        prefix = locations.UNWRITTEN
        return [name.removeprefix(prefix) for name in names if name.startswith(prefix)]

    def wake(self) -> None:
        """Make sweeps open this recording again, by growing its events file."""
        files.append(self.folder / locations.RECORDING_EVENTS, b"\n")

    def runs(self) -> list[Run]:
        events = self.events()
        if not events:
            return []
        unconnected_at = exclusions.last_added(
            self.conversation, exclusions.OFF, exclusions.ELSEWHERE
        )
        grouped = runs.group(self._with_kept(events), from_start=self.manifest.from_start)
        for run in grouped:
            run.journal, run.conversation = self.journal, self.conversation
            run.unconnected_at = unconnected_at
            run.adopted = run.adopted and not run.may_follow_unconnected
        return grouped

    @property
    def kept(self) -> Path:
        """The folder of hard links to a transcript that could not be captured yet."""
        return self.folder / "kept"

    def _with_kept(self, events: list[HookEvent]) -> list[HookEvent]:
        """Point the events at wind's hard link, once the agent has deleted the transcript."""
        links = {path.name: path for path in self.kept.glob("*") if path.stat().st_nlink == 1}
        if not links:
            return events
        return [
            msgspec.structs.replace(event, transcript=str(link))
            if (link := links.get(os.path.basename(event.transcript or "")))
            and not os.path.exists(event.transcript or "")
            else event
            for event in events
        ]

    @property
    def journal(self) -> Path:
        return self.folder / "journal.jsonl"

    @property
    def disconnected(self) -> bool:
        return runs.is_disconnected(self.events())

    def add(self, kind: Kind, **fields: str | int | None) -> None:
        event = msgspec.structs.replace(HookEvent(VERSION, kind, time.time()), **fields)
        line = json.dumps(msgspec.to_builtins(event))
        files.append(self.folder / locations.RECORDING_EVENTS, f"\n{line}\n".encode())
        self.sync()

    def sync(self) -> None:
        """Flush the recording to disk. Hooks leave this to the worker, so the agent never waits."""
        for name in (locations.RECORDING_MANIFEST, locations.RECORDING_EVENTS, ".", ".."):
            files.sync(self.folder / name)

    def progress(self) -> Progress:
        """Read the capture's progress, or start afresh if it is lost.

        All is then captured again, and the stream keeps each line once.
        """
        read = partial(formats.read_json, self.folder / _PROGRESS, Progress, hint=self._mend_hint)
        return log.best_effort("a recording's progress", read) or Progress()

    def save_progress(self, progress: Progress) -> None:
        formats.write_json(self.folder / _PROGRESS, progress)

    def is_pending(self) -> bool:
        all_runs, progress = self.runs(), self.progress()
        now = ended_events(all_runs), finished_at(all_runs), self.dropped_at(all_runs)
        covered = progress.handled, progress.finished_at, progress.dropped_at
        return now != covered or self._request.exists()

    def dropped_at(self, all_runs: list[Run]) -> float:
        """Return when the last turn ended whose run a disconnect dropped; 0 if there is none."""
        kept = {event.time for run in all_runs for event in run.events}
        return max(
            (x.time for x in self.events() if x.kind == "stop" and x.time not in kept), default=0
        )

    def request_capture(self) -> None:
        """Have it captured again, whole, though nothing has been added to it."""
        files.write(self._request, b"")
        self.wake()

    def take_request(self) -> bool:
        is_requested = self._request.exists()
        self._request.unlink(missing_ok=True)
        return is_requested

    @property
    def _request(self) -> Path:
        return paths.sessions() / _REQUESTS / self.folder.name

    @property
    def is_live(self) -> bool:
        """Tell whether its stream gets each turn as it ends. The person can change that midway."""
        if self.manifest.stream == records.LOCAL:
            return True
        worktree = self.worktree()
        current = Checkout.require(worktree).manifest() if worktree else None
        return bool(current and current.id == self.session and current.live)

    def is_at_rest(self) -> bool:
        return all(run.ended for run in self.runs()) and not self.is_pending()

    def last_root(self) -> Path | None:
        roots = [event.worktree for event in self.events() if event.worktree]
        return Path(roots[-1]) if roots else None

    def worktree(self) -> Path | None:
        """Return the directory where it last ran, if that is still a checkout."""
        root = self.last_root()
        checkout = root and Checkout.find(root)
        return root if checkout and checkout.root == root else None

    def transcripts(self) -> list[Path]:
        found = self.agent.transcripts([Run(self._with_kept(self.events()))])
        return [*found, self.journal] if self.journal.exists() else found

    def locked(self, purpose: str) -> AbstractContextManager[bool]:
        return files.holding(self.folder / f"{purpose}.lock")

    def await_observers(self, timeout: float) -> bool:
        """Wait for the workers that are saving secret values or payloads. True if all are done."""
        with files.locked(self.folder / locations.RECORDING_OBSERVING_LOCK, timeout) as free:
            return free

    def siblings(self) -> list["Recording"]:
        return [
            recording for recording in find(session=self.session) if recording.folder != self.folder
        ]


class SiblingRuns(Sequence[Sequence[Run]]):
    """The runs of a session's other conversations, loaded lazily as there may be thousands."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording

    @cached_property
    def _runs(self) -> list[list[Run]]:
        others = self._recording.siblings()
        kept = (one for one in others if not exclusions.has(one.conversation, exclusions.FORGOTTEN))
        return [log.best_effort("a sibling's recording", other.runs) or [] for other in kept]

    def __len__(self) -> int:
        return len(self._runs)

    def __getitem__(self, index: Any) -> Any:
        return self._runs[index]


def _parsed(lines: list[bytes | str]) -> Iterator[HookEvent]:
    for line in filter(None, lines):
        try:
            yield _decode(line)
        except ValueError:  # A path that is not UTF-8 is recorded with lone surrogates.
            with suppress(ValueError):  # A full disk or a power cut tears a line.
                yield msgspec.convert(json.loads(line), HookEvent)


def ended_events(all_runs: list[Run]) -> int:
    return sum(len(run.events) for run in all_runs if run.ended)


def finished_at(all_runs: list[Run]) -> float:
    """Return when a run that goes on last finished a turn; 0 if none has."""
    return max((run.finished_at for run in all_runs if not run.ended), default=0)


def events_size(folder: str) -> int:
    try:
        return os.stat(f"{folder}/{locations.RECORDING_EVENTS}").st_size
    except (FileNotFoundError, NotADirectoryError):
        return 0


def names() -> list[str]:
    """List the folder name of every recording, as SESSION.AGENT.CONVERSATION."""
    found = os.listdir(paths.sessions()) if paths.sessions().is_dir() else []
    return [
        name
        for name in found
        if len(parts := name.split(".")) == 3 and parts[0] and parts[1] in registry.NAMES
    ]


def requested() -> list[Recording]:
    """List the recordings that `request_capture` was called on."""
    found = (paths.sessions() / _REQUESTS).glob("[!.]*")
    return [named(path.name) for path in found if (paths.sessions() / path.name).exists()]


def named(name: str) -> Recording:
    return Recording(paths.sessions() / name)


def find(*, session: str | None = None, conversation: str | None = None) -> Iterator[Recording]:
    start = "" if session is None else f"{session}."
    end = "" if conversation is None else f".{conversation}"
    return map(named, sorted(x for x in names() if x.startswith(start) and x.endswith(end)))
