"""The conversations that Cursor has on disk."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from wind.agents import archives
from wind.agents.archives import Found, Importable, IsExcluded, LeftOut
from wind.agents.cursor import hook, selection, settings
from wind.agents.transcripts import Selection
from wind.model import records
from wind.util import files


def importable() -> Iterator[Found]:
    for project in sorted(settings.config_dir().glob("projects/*")):
        folder = project / "agent-transcripts"
        yield from archives.closed_folders(folder)
        nested = (path for path in folder.glob("*/*.jsonl") if path.stem == path.parent.name)
        if found := sorted([*folder.glob("*.jsonl"), *folder.glob("*.txt"), *nested]):
            cwd = _directory(Path("/"), project.name) or Path("/", project.name)
            yield from (_described(path, cwd) for path in found)


def _described(path: Path, cwd: Path) -> Found:
    if not (records.is_id(path.stem) and path.suffix == ".jsonl" and path.is_file()):
        return LeftOut(str(path), archives.UNKNOWN_FORMAT, cwd)
    status = path.stat()
    if not status.st_size:
        return LeftOut(str(path), archives.EMPTY, cwd)
    select, excerpt = partial(selection.everything, path), partial(_excerpt, path)
    return Importable(path.stem, cwd, None, status.st_mtime, status.st_size, select, excerpt)


def _excerpt(path: Path, is_excluded: IsExcluded) -> Selection:
    start = archives.first_lines(files.read_spans(path, [(0, path.stat().st_size)]))
    return Selection([archives.part_of(path.name, start)], partial=False)


def _directory(parent: Path, slug: str) -> Path | None:
    """Find the folder that has this slug by searching the disk, as a slug loses punctuation."""
    try:
        children = [
            child
            for child in parent.iterdir()
            if f"{slug}-".startswith(f"{hook.slug(child.name)}-")
        ]
    except OSError:
        return None
    for child in children:
        rest = slug[len(hook.slug(child.name)) + 1 :]
        if child.is_dir() and (found := _directory(child, rest) if rest else child):
            return found
    return None
