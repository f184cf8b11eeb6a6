"""The conversations that Codex has on disk."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from wind.agents import archives
from wind.agents.archives import Found, Importable, IsExcluded, LeftOut
from wind.agents.codex import rollouts, selection, settings
from wind.agents.codex.rollouts import Family, Rollout
from wind.agents.transcripts import Part, Selection
from wind.model import records


def importable() -> Iterator[Found]:
    homes = archives.config_folders("codex", settings.config_dir())
    loaded: dict[str, Rollout] = {}
    for found in (one for home in homes for one in _rollouts(home)):
        if isinstance(found, LeftOut):
            yield found
            continue
        if other := loaded.get(found.name):
            smaller, found = sorted([found, other], key=lambda one: one.path.stat().st_size)
            yield _left_out(smaller, archives.COPY)
        loaded[found.name] = found
    in_order = sorted(loaded.values(), key=lambda one: rollouts.age(one.path))
    families = {one.header.id: Family([], []) for one in in_order if one.header.is_main}
    parents = {one.header.id: one.header.parent for one in in_order if one.header.is_subagent}
    for rollout in in_order:
        header = rollout.header
        if header.is_main:
            families[header.id].mains.append(rollout)
        elif not header.is_subagent:
            yield _left_out(rollout, "Codex's own housekeeping")
        elif family := families.get(_root(header.id, parents)):
            family.subagents.append(rollout)
        else:
            yield _left_out(rollout, archives.ORPHAN)
    names = {thread: name for home in homes[::-1] for thread, name in rollouts.names(home).items()}
    for conversation, family in families.items():
        try:
            yield _described(conversation, family, names.get(conversation))
        except OSError as error:
            yield archives.unreadable(family.mains[0].path, error)


def _rollouts(home: Path) -> Iterator[Rollout | LeftOut]:
    for folder in ("sessions", rollouts.ARCHIVE):
        yield from archives.closed_folders(home / folder)
    for path in sorted(home.glob("sessions/rollout-*.json")):  # From Codex's first releases.
        yield LeftOut(str(path), archives.UNKNOWN_FORMAT)
    for path in rollouts.under(home):
        try:
            if not os.path.getsize(path):
                yield LeftOut(str(path), archives.EMPTY)
            elif records.is_id((rollout := rollouts.load(path)).header.id):
                yield rollout
            else:
                yield LeftOut(str(path), archives.UNKNOWN_FORMAT)
        except OSError as error:
            yield archives.unreadable(path, error)
        except Exception:  # It does not unpack, and must not hide the others.
            yield LeftOut(str(path), archives.UNKNOWN_FORMAT)


def _root(thread: str, parents: dict[str, str | None]) -> str:
    seen = set()
    while thread in parents and thread not in seen:
        seen.add(thread)
        thread = parents[thread] or ""
    return thread


def _left_out(rollout: Rollout, why: str) -> LeftOut:
    return LeftOut(str(rollout.path), why, Path(rollout.header.cwd) if rollout.header.cwd else None)


def _described(conversation: str, family: Family, name: Part | None) -> Importable:
    header = family.mains[0].header
    branch = header.git.get("branch") if isinstance(header.git, dict) else None
    return Importable(
        conversation,
        Path(header.cwd or "/"),
        branch if isinstance(branch, str) else None,
        max(archives.last_time(rollout.path) for rollout in family.mains),
        sum(rollout.path.stat().st_size for rollout in [*family.mains, *family.subagents]),
        partial(_select, family, name),
        partial(_excerpt, family, name),
        b"".join(name.chunks()).decode(errors="replace") if name else "",
    )


def _select(family: Family, name: Part | None, is_excluded: IsExcluded) -> Selection | None:
    selected = selection.whole(family, is_excluded)
    if selected and name and not selected.partial:
        selected.parts.append(name)
    return selected


def _excerpt(family: Family, name: Part | None, is_excluded: IsExcluded) -> Selection | None:
    first = family.mains[0]
    if first.header.forked_from_id or first.header.history_base:
        return _select(family, name, is_excluded)  # Its first prompt may be another's.
    start = archives.part_of(first.name, archives.first_lines(rollouts.raw_lines(first.path)))
    return Selection([start, name] if name else [start], partial=False)
