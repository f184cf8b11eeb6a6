"""Finds and reads rollout files, wherever Codex has since moved them."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

import msgspec
from msgspec import Raw, Struct

from wind.agents import archives
from wind.agents.codex import lines
from wind.agents.codex.inheritance import is_older
from wind.agents.codex.lines import Header, Line
from wind.agents.runs import Run
from wind.agents.transcripts import Part
from wind.util import files
from wind.util.files import Span

COMPRESSED = ".zst"
ARCHIVE = "archived_sessions"
TAIL_BYTES = 1 << 20
_ID = slice(28, 64)  # In rollout-<time>-<thread id>[_<rollout id>].jsonl
_CWD = re.compile(rb'"<environment_context>[^"]*?(?:<cwd>|directory: )([^"]+?)(?:</cwd>|\\n)')
_IDS_WITHIN_BYTES = 4096  # A header names related threads ahead of its long instructions.


class Rollout(Struct):
    path: Path
    header: Header

    @property
    def name(self) -> str:
        return name_of(self.path)


class Family(Struct):
    """A conversation's files, each list oldest first."""

    mains: list[Rollout]  # Going back to an earlier prompt continues the thread in a new file.
    subagents: list[Rollout]


def name_of(path: Path | str) -> str:
    return os.path.basename(path).removesuffix(COMPRESSED)


def age(path: Path) -> str:
    """Return a key that sorts oldest first: by ids, since the time in a name is local."""
    return name_of(path)[_ID.start :]


def load(path: Path) -> Rollout:
    with _open(path) as source:
        first = lines.first_record(iter(lambda: source.readline(files.MAX_LINE_BYTES), b""))
        header = lines.header(first)
        return Rollout(path, header if header.cwd else _oldest_header(header, first, source))


def _oldest_header(header: Header, first: bytes, rest: IO[bytes]) -> Header:
    """Fill in a header from before `session_meta`, when only a message named the directory."""
    match lines.value_of(Raw(first)):
        case {"id": str(thread), "timestamp": _, **others}:
            named = _CWD.search(rest.read(files.BLOCK_BYTES))
            cwd = lines.value_of(Raw(b'"%s"' % named[1])) if named else None
            return Header(thread, cwd=cwd, git=others.get("git"))
    return header


def under(home: Path) -> list[Path]:
    found = [*(home / "sessions").rglob("rollout-*"), *(home / ARCHIVE).rglob("rollout-*")]
    return _distinct(found)


def near(path: Path) -> list[Path]:
    """List every rollout of the Codex home that `path` is in."""
    return _distinct([*under(_home(path)), *path.parent.glob("rollout-*")])


def names(home: Path) -> dict[str, Part]:
    """Read each thread's latest name, as the file that carries it in a trace."""
    found = {}
    with suppress(OSError):
        for raw in raw_lines(home / "session_index.jsonl"):
            match lines.value_of(Raw(raw)):
                case {"id": str(thread), "thread_name": str(name)}:
                    entry = msgspec.json.encode({"thread_name": name})
                    found[thread] = archives.part_of(lines.NAME_FILE, [entry])
    return found


def name_file(rollout: Rollout) -> Part | None:
    return names(_home(rollout.path)).get(rollout.header.id)


def named_by(runs: Sequence[Run]) -> list[Path]:
    """List the files that hooks named and that still exist, the latest last."""
    named = [event.transcript for run in runs for event in run.events if event.transcript]
    latest_first = (_present(Path(path)) for path in dict.fromkeys(reversed(named)))
    return [path for path in latest_first if path][::-1]


def latest(runs: Sequence[Run]) -> Rollout | None:
    """Load the latest main rollout, skipping the reviewer's file that a review's prompt names."""
    loaded = map(load, reversed(named_by(runs)))
    return next((rollout for rollout in loaded if rollout.header.is_main), None)


def family(conversation: str, runs: Sequence[Run]) -> Family:
    named = named_by(runs)
    found = Family([], [])
    kin = {conversation}
    for path in _distinct([*named, *near(named[-1])]) if named else ():
        thread = path.name[_ID]
        if path not in named and (is_older(thread, conversation) or not _mentions(path, kin)):
            continue
        rollout = load(path)
        header = rollout.header
        if header.is_main and (path in named or header.id == conversation):
            found.mains.append(rollout)
        elif header.is_subagent and {header.parent, header.session_id} & kin:
            found.subagents.append(rollout)
            kin.add(header.id)
    return found


def chunks(path: Path, spans: Iterable[Span]) -> Iterator[bytes]:
    if path.suffix != COMPRESSED:
        yield from files.read_spans(path, spans)
        return
    with _open(path) as source:
        for start, end in spans:
            source.seek(start)
            for offset in range(start, end, files.BLOCK_BYTES):
                yield source.read(min(files.BLOCK_BYTES, end - offset))


def raw_lines(path: Path, start: int = 0) -> Iterator[bytes]:
    """Yield the lines from byte `start`, each with its newline if it has one yet."""
    with _open(path) as source:
        source.seek(start)
        for block in files.line_blocks(files.chunks(source)):
            *whole, rest = block.split(b"\n")
            yield from (line + b"\n" for line in whole)
            if rest:
                yield rest


def last_lines(path: Path) -> Iterator[Line]:
    """Parse the lines at the end of the file, newest first."""
    raws = list(raw_lines(path, max(path.stat().st_size - TAIL_BYTES, 0)))
    return map(lines.parse, reversed(raws))


def _open(path: Path) -> IO[bytes]:
    if path.suffix != COMPRESSED:
        return path.open("rb")
    from wind.util.compression import zstd

    return cast("IO[bytes]", zstd.ZstdFile(path))


def _home(path: Path) -> Path:
    folders = (folder for folder in path.parents if folder.name in ("sessions", ARCHIVE))
    return next(folders, path).parent


def _present(path: Path) -> Path | None:
    places = (path, _home(path) / ARCHIVE / path.name)
    forms = (Path(f"{place}{suffix}") for place in places for suffix in ("", COMPRESSED))
    return next((form for form in forms if form.is_file()), None)


def _distinct(paths: Iterable[Path]) -> list[Path]:
    """Keep one path for each rollout, oldest first."""
    by_name: dict[str, Path] = {}
    for path in sorted(paths, key=lambda path: path.suffix == COMPRESSED):
        if name_of(path).endswith(".jsonl"):
            by_name.setdefault(name_of(path), path)
    return sorted(by_name.values(), key=age)


def _mentions(path: Path, ids: set[str]) -> bool:
    try:
        with _open(path) as source:
            head = source.read(_IDS_WITHIN_BYTES)
    except Exception:  # Another conversation's broken file must not hold this one up.
        return False
    return any(one.encode() in head for one in ids)
