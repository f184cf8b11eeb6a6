"""A note: the folder in `sessions/` about one conversation in one session."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import Struct, field

from wind import files, formats, lookup, manifest, paths, records
from wind.agents import registry, runs
from wind.agents.base import Agent
from wind.agents.runs import Kind, Noted, Run
from wind.errors import WindError
from wind.manifest import Checkout, Manifest

VERSION = 1
SLEEP_SECONDS = 24 * 3600


class Progress(Struct):
    version: int = VERSION
    revision: int = 0  # The last one handed out, whether or not its capture finished.
    handled: int = 0  # How many events of ended runs the last capture covered.
    contents: str = ""  # A digest of its files' names and sizes.
    redactions: dict[str, int] = field(default_factory=dict)


class Note:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.session, self.agent_name, self.conversation = folder.name.split(".")
        self._read: tuple[int, list[Noted]] = 0, []
        self._mend_hint = f"mend it, or give up this conversation by deleting {folder}"

    @property
    def agent(self) -> Agent:
        return registry.get(self.agent_name)

    @property
    def trace_id(self) -> str:
        return records.trace_id(self.session, self.agent.HARNESS, self.conversation)

    @cached_property
    def manifest(self) -> Manifest:
        found = manifest.read(self.folder / lookup.NOTE_MANIFEST, hint=self._mend_hint)
        if found is None:
            raise WindError(f"{self.folder} has no manifest", hint=self._mend_hint)
        return found

    def events(self) -> list[Noted]:
        size = self._size()
        if size != self._read[0]:  # It only ever grows.
            text = formats.read_text(self.folder / lookup.NOTE_EVENTS) or ""
            self._read = size, list(_parsed(text))
        return list(self._read[1])

    def _size(self) -> int:
        try:
            return (self.folder / lookup.NOTE_EVENTS).stat().st_size
        except FileNotFoundError:
            return 0

    def is_asleep(self) -> bool:
        """Whether it was at rest, as it is now, within the last day. Sweeps pass over these."""
        try:
            status = (self.folder / f"asleep-at-{self._size()}").stat()
        except FileNotFoundError:
            return False
        return time.time() - status.st_mtime < SLEEP_SECONDS

    def sleep_if_at_rest(self) -> None:
        size = self._size()
        if self.is_at_rest() and size == self._size():
            for earlier in self.folder.glob("asleep-at-*"):
                earlier.unlink(missing_ok=True)
            (self.folder / f"asleep-at-{size}").touch(mode=0o600)

    def runs(self) -> list[Run]:
        events = self.events()
        grouped = runs.group(events, from_start=self.manifest.from_start) if events else []
        for run in grouped:
            run.journal = self.journal
        return grouped

    @property
    def journal(self) -> Path:
        return self.folder / "journal.jsonl"

    @property
    def disconnected(self) -> bool:
        return runs.is_disconnected(self.events())

    def add(self, kind: Kind, **fields: str | int | None) -> None:
        event = msgspec.structs.replace(Noted(VERSION, kind, time.time()), **fields)
        line = json.dumps(msgspec.to_builtins(event))
        files.append(self.folder / lookup.NOTE_EVENTS, f"\n{line}\n".encode())
        self.sync()

    def sync(self) -> None:
        """Hooks leave this to the worker, so that the agent never waits on the disk."""
        for name in (lookup.NOTE_MANIFEST, lookup.NOTE_EVENTS, ".", ".."):
            files.sync(self.folder / name)

    def progress(self) -> Progress:
        path = self.folder / "progress.json"
        return formats.read_json(path, Progress, hint=self._mend_hint) or Progress()

    def save_progress(self, progress: Progress) -> None:
        formats.write_json(self.folder / "progress.json", progress)

    def is_pending(self) -> bool:
        return ended_events(self.runs()) != self.progress().handled

    def is_at_rest(self) -> bool:
        return all(run.ended for run in self.runs()) and not self.is_pending()

    def last_root(self) -> Path | None:
        roots = [event.worktree for event in self.events() if event.worktree]
        return Path(roots[-1]) if roots else None

    def worktree(self) -> Path | None:
        """Where it last ran, if that is still a checkout."""
        root = self.last_root()
        checkout = root and Checkout.find(root)
        return root if checkout and checkout.root == root else None

    def transcripts(self) -> list[Path]:
        named = {event.transcript for event in self.events() if event.transcript}
        return [path for path in [*map(Path, sorted(named)), self.journal] if os.path.exists(path)]

    def locked(self, purpose: str, patience: float | None = None) -> AbstractContextManager[bool]:
        return files.locked(self.folder / f"{purpose}.lock", patience)

    def siblings(self) -> list["Note"]:
        return [note for note in find(session=self.session) if note.folder != self.folder]


def _parsed(text: str) -> Iterator[Noted]:
    for line in filter(None, text.split("\n")):
        # `json`, since a path that is not UTF-8 is noted with lone surrogates.
        with suppress(ValueError):  # A full disk or a power cut tears a line.
            yield msgspec.convert(json.loads(line), Noted)


def ended_events(all_runs: list[Run]) -> int:
    return sum(len(run.events) for run in all_runs if run.ended)


def find(*, session: str = "*", conversation: str = "*") -> Iterator[Note]:
    for folder in sorted(paths.sessions().glob(f"{session}.*.{conversation}")):
        parts = folder.name.split(".")
        if len(parts) == 3 and parts[0] and parts[1] in registry.NAMES:
            yield Note(folder)
