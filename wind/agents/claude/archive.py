"""The conversations that Claude Code has on disk."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from wind.agents.claude import lines, selection, settings
from wind.agents.claude.lines import Line
from wind.agents.transcripts import Importable, Selection
from wind.util import log


def importable() -> Iterator[Importable]:
    families: dict[str | None, list[tuple[str, Path, Line]]] = {}
    for path in sorted(settings.config_dir().glob("projects/*/*.jsonl")):
        is_conversation = re.fullmatch(r"(?!agent-)[A-Za-z0-9][A-Za-z0-9_-]*", path.stem)
        if is_conversation and (head := log.best_effort("a transcript", partial(_head, path))):
            born, first = head
            families.setdefault(first.uuid or path.stem, []).append((born, path, first))
    for family in families.values():  # A fork begins with the same line as its parent.
        family.sort(key=lambda member: member[:2])
        for index, (_, path, first) in enumerate(family):
            status = path.stat()
            relatives = {other.stem for _, other, _ in family} - {path.stem}
            select = partial(_select, path, [elder for _, elder, _ in family[:index]], relatives)
            cwd = Path(first.cwd or "/")
            yield Importable(
                path.stem, cwd, first.git_branch, status.st_mtime, status.st_size, select
            )


def _head(path: Path) -> tuple[str, Line] | None:
    """Read the file's first timestamp, which for a fork is its own, and its first message."""
    born = None
    with path.open("rb") as source:
        for line in map(lines.parse, source):
            born = born or line.timestamp
            if line.type in ("user", "assistant") and line.cwd:
                return born or "", line
    return None


def _select(
    path: Path, elders: list[Path], relatives: set[str], is_excluded: Callable[[str], bool]
) -> Selection | None:
    # Go by age only if this version labels no inherited lines: age may not show who is the parent.
    head = _head(path)
    unmarked = elders if head and head[1].turn_prompt_id is None and not head[1].forked_from else []
    scanned = (line for e in unmarked for _, line in lines.scan(e, (0, e.stat().st_size)))
    inherited_ids = {line.uuid for line in scanned if line.uuid}
    return selection.everything(path, inherited_ids, relatives, is_excluded)
