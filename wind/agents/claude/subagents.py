"""Finds a conversation's subagents: in files of their own, or as sidechains of the main file."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

import msgspec
from msgspec import Raw, Struct

from wind.agents.claude import lines
from wind.agents.claude.lines import Usage
from wind.agents.reading import version_of
from wind.agents.transcripts import TranscriptFiles
from wind.model.events import Thread
from wind.model.records import Json

FILE = re.compile(r"[^/]+/subagents/(?:.+/)?agent-([^/]+)\.jsonl")
TOOLS = ("Agent", "Task")

_SIDECHAIN = re.compile(rb'"isSidechain": ?true')
_FIRST_WITHOUT_SIDECHAINS = (2, 1)
_HEAD_LINES = 200


class _Result(Struct, rename="camel"):
    agent_id: str
    usage: Usage | None = None


class Subagents:
    """The main thread's calls that start subagents, and the threads that go with them."""

    def __init__(self) -> None:
        self._calls: dict[str, Json] = {}  # The arguments of each.
        self._call_of_agent: dict[str, str] = {}
        self.unanswered: set[str] = set()
        self.last_usage: dict[str | None, Usage] = {}  # Of each one's last response.

    def see_call(self, call: str, arguments: Raw) -> None:
        self._calls[call] = lines.arguments_of(arguments)
        self.unanswered.add(call)

    def see_result(self, call: str, details: Raw) -> None:
        self.unanswered.remove(call)
        with suppress(ValueError, RecursionError):
            result = msgspec.json.decode(details, type=_Result)
            self._call_of_agent.setdefault(result.agent_id, call)
            if result.usage:
                self.last_usage[result.agent_id] = result.usage

    def in_files(self, transcript: TranscriptFiles) -> Iterator[tuple[Thread, str]]:
        """Yield the threads with their files, each after the one that launched it."""
        found = []
        for name in transcript.names():
            if match := FILE.fullmatch(name):
                meta = lines.side_record(transcript, name.removesuffix(".jsonl") + ".meta.json")
                found.append((str(meta.get("spawnDepth")).zfill(9), name, match[1], meta))
        for _, name, agent, meta in sorted(found, key=lambda one: one[:2]):
            # Older versions have no meta file, or name no call in it.
            call = str(meta.get("toolUseId") or self._call_of_agent.get(agent, ""))
            yield self._thread(agent, call, meta), name

    def in_sidechains(self, raw_lines: Iterable[bytes]) -> Iterator[tuple[Thread, list[bytes]]]:
        """Yield the threads within a main file, with their lines. Parallel ones are interleaved."""
        chains: dict[str, list[bytes]] = defaultdict(list)
        chain_of: dict[str | None, str] = {}
        for raw in filter(_SIDECHAIN.search, raw_lines):
            if (line := lines.parse(raw)).is_sidechain:
                parent = chain_of.get(str(line.parent_uuid))
                chain_of[line.uuid] = parent or line.uuid or "unknown"
                chains[chain_of[line.uuid]].append(raw)
        calls_by_brief: dict[str, deque[str]] = defaultdict(deque)
        for call, arguments in self._calls.items():
            calls_by_brief[str(arguments.get("prompt"))].append(call)
        for name, chain in chains.items():
            calls = calls_by_brief[lines.parse(chain[0]).text]
            yield self._thread(name, calls.popleft() if calls else "", {}), chain

    def _thread(self, agent: str, call: str, meta: Json) -> Thread:
        about = meta or self._calls.get(call, {})
        keys = ("agentType", "subagent_type", "description")
        title = ": ".join(str(about[key]) for key in keys if key in about)
        return Thread(agent, title, launched_by=call or None)


def may_have_sidechains(raw_lines: Iterable[bytes]) -> bool:
    """Tell by its version whether a main file is worth searching, without reading it all."""
    versions = (line.version for line in map(lines.parse, islice(raw_lines, _HEAD_LINES)))
    return () < version_of(next(filter(None, versions), None)) < _FIRST_WITHOUT_SIDECHAINS
