"""The conversations that Claude Code has on disk."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import Struct

from wind.agents import archives
from wind.agents.archives import Found, Importable, IsExcluded, LeftOut
from wind.agents.claude import lines, selection, settings
from wind.agents.claude.lines import Line
from wind.agents.transcripts import Part, Selection
from wind.model import records
from wind.util import files
from wind.util.errors import TooLarge

_TITLE = re.compile(rb'"type": ?"(?:custom|ai)-title"')


class _File(Struct, eq=False):
    path: Path
    size: int
    time: float
    born: str  # Its first timestamp.
    first: Line  # Its first message, which begins at `offset`.
    offset: int

    @property
    def names_another(self) -> bool:
        return self.first.session_id not in (None, self.path.stem)

    @property
    def age(self) -> tuple[object, ...]:
        """Return a key that sorts a parent before its forks, even those that kept its times."""
        return self.born, self.names_another, self.time, self.path


class _Conversation(Struct):
    file: _File
    family: list[_File]  # Those that begin with the same message, itself included.
    neighbours: list[_File]  # Those in its folder.
    subagents: list[_File]  # Version 2.0 keeps their files beside the conversations.


def importable() -> Iterator[Found]:
    mains: dict[str, _File] = {}
    subagents: dict[str, dict[str, _File]] = defaultdict(dict)
    for file in _files():
        if isinstance(file, LeftOut):
            yield file
            continue
        name = file.path.stem
        among = subagents[str(file.first.session_id)] if name.startswith("agent-") else mains
        if other := among.get(name):
            file, smaller = (file, other) if file.size > other.size else (other, file)
            yield _left_out(smaller, archives.COPY)
        among[name] = file
    families: dict[str, list[_File]] = defaultdict(list)
    folders: dict[Path, list[_File]] = defaultdict(list)
    for name, file in mains.items():
        groups = families[file.first.uuid or name], folders[file.path.parent]
        for group in groups:
            group.append(file)
        yield _described(_Conversation(file, *groups, [*subagents.pop(name, {}).values()]))
    for file in (one for group in subagents.values() for one in group.values()):
        yield _left_out(file, archives.ORPHAN)


def _files() -> Iterator[_File | LeftOut]:
    shared = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    known = settings.config_dir(), shared / "claude", Path.home() / ".config/claude"
    for folder in archives.config_folders("claude", *known):
        yield from archives.closed_folders(folder / "projects")
        for path in sorted(folder.glob("projects/*/*.jsonl")):
            try:
                yield _load(path)
            except (OSError, TooLarge) as error:
                yield archives.unreadable(path, error)


def _load(path: Path) -> _File | LeftOut:
    """Read a file as far as its first message."""
    if not (records.is_id(path.stem) and path.is_file()):
        return LeftOut(str(path), archives.UNKNOWN_FORMAT)
    born, offset, why = "", 0, archives.EMPTY
    with path.open("rb") as source:
        for raw in iter(partial(source.readline, files.MAX_LINE_BYTES), b""):
            line = lines.parse(raw)
            born = born or line.timestamp or ""
            if line.type in ("user", "assistant") and line.cwd:
                size = path.stat().st_size
                return _File(path, size, archives.last_time(path), born, line, offset)
            if raw.strip() and line.type not in lines.BOOKKEEPING:
                why = archives.UNKNOWN_FORMAT
            offset += len(raw)
    return LeftOut(str(path), why)


def _left_out(file: _File, why: str) -> LeftOut:
    return LeftOut(str(file.path), why, Path(file.first.cwd or "/"))


def _described(conversation: _Conversation) -> Importable:
    file = conversation.file
    size = sum(one.size for one in [file, *conversation.subagents])
    for path in file.path.with_suffix("").rglob("*"):
        with suppress(OSError):
            size += path.lstat().st_size if path.is_file() else 0
    return Importable(
        file.path.stem,
        Path(file.first.cwd or "/"),
        file.first.git_branch,
        file.time,
        size,
        partial(_select, conversation),
        partial(_excerpt, conversation),
    )


def _select(conversation: _Conversation, is_excluded: IsExcluded) -> Selection | None:
    file, elders = conversation.file, _elders(conversation)
    scanned = (line for one in elders for _, line in lines.scan(one.path, (0, one.size)))
    inherited_ids = {line.uuid for line in scanned if line.uuid}
    relatives = {one.path.stem for one in [*conversation.family, *elders] if one is not file}
    selected = selection.everything(file.path, inherited_ids, relatives, is_excluded)
    if selected is None:
        return None
    if not selected.partial:
        selected.inherits = sorted({*selected.inherits, *(one.path.stem for one in elders)})
    for one in conversation.subagents:
        name = f"{file.path.stem}/subagents/{one.path.name}"
        if name not in selected.names() and not one.path.is_symlink():
            selected.parts.append(Part.of(name, one.path, [(0, one.path.stat().st_size)]))
    return selected


def _elders(conversation: _Conversation) -> list[_File]:
    """List the older files that this one repeats, if its version labels no inherited lines.

    Labels are better, since age may not show who is the parent.
    """
    file = conversation.file
    if file.first.turn_prompt_id or file.first.forked_from:
        return []
    elders = [one for one in conversation.family if one.age < file.age]
    if file.first.uuid and (file.first.is_compact_summary or file.names_another):
        # A copy of a compacted conversation begins in the middle of its parent.
        older = [one for one in conversation.neighbours if one.age < file.age]
        latest_first = sorted(older, key=lambda one: one.age, reverse=True)
        mark = f'"{file.first.uuid}"'.encode()
        for other in (one for one in latest_first if one not in elders):
            if any(mark in block for block in _blocks(other)):
                return [other, *elders]
    return elders


def _excerpt(conversation: _Conversation, is_excluded: IsExcluded) -> Selection | None:
    file = conversation.file
    first = file.first
    if len(conversation.family) > 1 or first.forked_from or first.is_compact_summary:
        return _select(conversation, is_excluded)  # Its first prompt may be another's.
    kept = archives.first_lines(files.read_spans(file.path, [(file.offset, file.size)]))
    for block in _blocks(file):  # A title can be anywhere, but only its own line is parsed.
        for found in _TITLE.finditer(block) if b'-title"' in block else ():
            start, end = block.rfind(b"\n", 0, found.start()) + 1, block.find(b"\n", found.end())
            kept.append(block[start : end if end >= 0 else None])
    return Selection([archives.part_of(file.path.name, kept)], partial=False)


def _blocks(file: _File) -> Iterator[bytes]:
    return files.line_blocks(files.read_spans(file.path, [(0, file.size)]))
