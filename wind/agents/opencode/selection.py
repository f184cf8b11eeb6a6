"""Writes a conversation's rows out as the files of a trace: one of JSON lines for each session."""

import hashlib
import os
import re
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import msgspec

from wind.agents.opencode import database, hook, rows, settings
from wind.agents.opencode.database import Database, Header
from wind.agents.opencode.outline import Messages
from wind.agents.runs import Run
from wind.agents.transcripts import Part, Selection
from wind.model import bundle
from wind.model.records import Json
from wind.util import files

_SPILL = re.compile(r".*/opencode/tool-output/tool_\w+", re.ASCII | re.S)
_TELLS_OF_HISTORY = ("title", "directory")  # From the first prompt, wherever that was typed.


def select(
    conversation: str, runs: Sequence[Run], others: Sequence[Sequence[Run]]
) -> Selection | None:
    path = database.holding(runs, conversation)
    if path is None:
        return None
    with database.reading(path) as source:
        if taken_back := list(database.undone_messages(runs)):
            source.restore(taken_back)
        history = Messages(source, conversation)
        decided = history.decide(runs)
        own = {name for entry in decided.owners if decided.allows(entry) for name in entry.ids}
        if not own:
            return None
        inherited = history.inherited_from(others)
        kept = own.union(*inherited.values())
        is_partial = decided.is_partial or any(one.id not in kept for one in history.inherited)
        servers = {event.mcp_server for run in runs for event in run.events if event.mcp_server}
        servers |= settings.mcp_servers(runs[-1].worktree)
        selection = _Export(source, servers).of(history, kept, is_partial=is_partial)
        selection.inherits = sorted(inherited)
        return selection


def transcripts(runs: Sequence[Run]) -> list[Path]:
    named = (event.transcript for run in runs for event in run.events if event.transcript)
    return database.beside(named)


def everything(
    source: Database, session: Json, is_excluded: Callable[[str], bool]
) -> Selection | None:
    """Select a whole conversation for an import."""
    history = Messages(source, session["id"])
    if len(history.openers) == len(history.inherited):
        return None
    export = _Export(source, settings.mcp_servers(session.get("directory")))
    ancestors = history.ancestors()
    if any(map(is_excluded, ancestors)):
        own = history.openers - {header.id for header in history.inherited}
        return export.of(history, own, is_partial=True)
    selection = export.of(history, history.openers, is_partial=False)
    selection.inherits = list(filter(None, ancestors))
    return selection


class _Export:
    """An export of rows to a temporary file, since rows change and each part is read twice."""

    def __init__(self, source: Database, servers: set[str]) -> None:
        self._source, self._servers = source, servers
        self._copy = tempfile.TemporaryFile()  # noqa: SIM115 (it lasts as long as the parts do)
        weakref.finalize(self, self._copy.close)
        self._digest = hashlib.sha256()
        self._spills: set[Path] = set()

    def of(self, history: Messages, kept: set[str], *, is_partial: bool) -> Selection:
        main, parts = history.sessions[0], []
        # Even a conversation in which only a subagent went on has its own file.
        for session in history.sessions:
            if (headers := history.messages(session, kept)) or session is main:
                name = main["id"] if session is main else f"{main['id']}/subagents/{session['id']}"
                left_out = ("time_updated", *(_TELLS_OF_HISTORY if is_partial else ()))
                about = {key: value for key, value in session.items() if key not in left_out}
                parts.append(self._part(f"{name}.jsonl", self._lines(about, headers)))
        for path in sorted(self._spills):
            if path.is_file() and not path.is_symlink():  # A link could lead anywhere.
                name = f"{main['id']}/tool-output/{path.name}"
                parts.append(Part.of(name, path, [(0, path.stat().st_size)]))
        return Selection(parts, is_partial, self._digest.hexdigest())

    def _lines(self, session: Json, headers: list[Header]) -> Iterator[Json]:
        yield {"type": "session", **session}
        for header in headers:
            raw = self._source.raw_message(header.id)
            yield {"type": "message", "id": header.id, "data": _embedded(raw, rows.decode(raw))}
            for name, raw in self._source.raw_parts(header.id):
                part = rows.decode(raw)
                line: Json = {"type": "part", "id": name, "message_id": header.id}
                if server := hook.server_of(rows.text_at(part, "tool"), self._servers):
                    line["mcp_server"] = server
                if _SPILL.fullmatch(spill := rows.text_at(part, "state", "metadata", "outputPath")):
                    self._spills.add(Path(spill))
                yield {**line, "data": _embedded(raw, part)}

    def _part(self, name: str, lines: Iterable[Json]) -> Part:
        start = end = self._copy.tell()
        for line in lines:
            data = msgspec.json.encode(line) + b"\n"
            self._digest.update(data)
            end += self._copy.write(data)
            bundle.check_size(end)
        self._copy.flush()
        return Part(name, [(start, end)], self._chunks)

    def _chunks(self, spans: list[files.Span]) -> Iterator[bytes]:
        for start, end in spans:
            for offset in range(start, end, files.BLOCK_BYTES):
                yield os.pread(self._copy.fileno(), min(files.BLOCK_BYTES, end - offset), offset)


def _embedded(raw: bytes, decoded: Json | None) -> msgspec.Raw | str:
    """Embed a JSON object byte for byte, on one line. Anything else is kept as a string."""
    return raw.decode(errors="replace") if decoded is None else msgspec.Raw(raw.replace(b"\n", b""))
