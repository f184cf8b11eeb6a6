"""Divides a Claude Code transcript into turns, for `consent` to judge.

Each process links its lines by `parentUuid` to those that it knows of. So lines are put in turns by
their links, which keeps them apart even where two processes write at once.
"""

import re
from collections.abc import Collection
from pathlib import Path

from wind.agents import stretches
from wind.agents.claude import lines
from wind.agents.claude.lines import Line
from wind.agents.consent import Entry
from wind.agents.stretches import Stretch
from wind.model.records import epoch_seconds
from wind.util import files
from wind.util.files import Span

_QUOTES_HISTORY = ("api-request-blob", "last-prompt", "agent-name", *lines.TITLES, "summary")


class Outline:
    """The turns in a span of a transcript, and the bytes of each."""

    def __init__(self, path: Path, span: Span, *, is_shared: bool = False) -> None:
        """`is_shared`: an unconnected process was there too, so any queued prompt may be its."""
        self.entries: list[Entry] = []
        self.stretches: list[Stretch] = []
        self.entry_of: dict[str, Entry] = {}  # By the uuid of each line.
        self.has_handoff = False
        self._by_id: dict[str, Entry] = {}
        self._latest: Entry | None = None
        # Each request names the one before it in its process, so the first stands for the process.
        self._first_request: dict[str | None, str | None] = {}
        self._process_of: dict[Entry, str] = {}
        was_unreadable = False
        for (start, end), line in lines.scan(path, span):
            if was_unreadable and not line.type:  # A million blank lines make one stretch.
                self.stretches[-1].end = end
                continue
            was_unreadable, entry = not line.type, self._place(line, start)
            if is_shared and line.type == "queue-operation":
                entry = Entry()  # It belongs to no run.
            found = Stretch(start, end, entry, not _is_message(line), quotes_history(line))
            stretches.extend(self.stretches, found)

    def _place(self, line: Line, position: int) -> Entry | None:
        if line.wind_handoff:
            self.has_handoff = True
            return None
        if line.type == "api-request":
            request, base = str(line.id), line.base and str(line.base)
            self._first_request[request] = self._first_request.get(base) if base else request
        if not (line.uuid or _is_message(line)):
            return None
        parent = str(line.parent_uuid or line.logical_parent_uuid or "")
        linked = self.entry_of.get(parent)
        entry = self._by_id.get(line.prompt_id or "")
        if entry is None and not (line.prompt_id or line.starts_input):
            entry = linked or self._latest
        if entry is None and _is_message(line):
            entry = self._begin(line, position, linked)
        if entry:
            self._describe(entry, line)
            self._latest = entry
        if entry and line.uuid:
            self.entry_of[line.uuid] = entry
        return entry

    def _begin(self, line: Line, position: int, follows: Entry | None) -> Entry:
        entry = Entry(position=position, time=epoch_seconds(line.timestamp), directory=line.cwd)
        entry.follows, entry.origin, entry.is_conversation = follows, "command", False
        if line.prompt_id:
            entry.ids.add(line.prompt_id)
            self._by_id[line.prompt_id] = entry
        self.entries.append(entry)
        return entry

    def _describe(self, entry: Entry, line: Line) -> None:
        if not entry.is_conversation and is_conversation(line):
            entry.is_conversation = True
            if line.opens_turn and not line.text.startswith(lines.SHELL_OUTPUT):
                entry.origin = "prompt"
        request = str(line.request_ref)
        if process := self._first_request.get(request):
            if entry not in self._process_of:
                before = self._process_of.get(entry.follows) if entry.follows else None
                entry.same_process = (process == before) if before or process == request else None
            self._process_of[entry] = process


def _is_message(line: Line) -> bool:
    return line.type == "user" or line.is_answer


def is_conversation(line: Line) -> bool:
    """Tell whether the line is conversation, not bookkeeping."""
    return not line.is_built_in_command if line.type == "user" else line.is_answer


def quotes_history(line: Line) -> bool:
    return line.type in _QUOTES_HISTORY or bool(line.wind_handoff)


def values_of(path: Path, size: int, key: bytes) -> set[str]:
    """Find the strings that a key has in any line, without parsing, which is much quicker."""
    field = re.compile(rb'"%s": ?"([^"]+)"' % key)
    found: set[bytes] = set()
    for block in files.line_blocks(files.read_spans(path, [(0, size)])):
        found.update(field.findall(block))
    return {value.decode(errors="replace") for value in found}


def own_start(
    path: Path,
    conversation: str,
    size: int,
    *,
    turns: Collection[str] = (),
    inherited_ids: Collection[str] = (),
) -> int:
    """Find where a fork's own lines begin; 0 if it inherited nothing.

    Version 2.1.196 does not label inherited lines, so this takes the ids of all the fork's own
    prompts (`turns`), or those of its parent's lines.
    """
    start: int | None = 0
    for (offset, _), line in lines.scan(path, (0, size)):
        if line.uuid in inherited_ids or _is_inherited(line, conversation, turns):
            start = None
        elif start is None and line.starts_input:
            start = offset
        elif start is not None and line.is_answer:
            break
    return size if start is None else start


def ancestors(path: Path, conversation: str, own_start: int) -> set[str]:
    """Name the conversations that a fork's inherited lines say they came from."""
    named = set()
    for _, line in lines.scan(path, (0, own_start)):
        forked_from = line.forked_from if isinstance(line.forked_from, dict) else {}
        named |= {line.request_session_id, forked_from.get("sessionId")}
    return {one for one in named if isinstance(one, str)} - {conversation}


def _is_inherited(line: Line, conversation: str, turns: Collection[str]) -> bool:
    if line.forked_from or line.request_session_id not in (None, conversation):
        return True
    if not (line.opens_turn and line.prompt_id):
        return False
    if line.turn_prompt_id not in (None, line.prompt_id):
        return True
    return bool(turns and line.prompt_source) and line.prompt_id not in turns
