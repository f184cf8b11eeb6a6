"""Remembers which trace a conversation was handed off from, for that conversation's own trace."""

from functools import partial
from pathlib import Path

from msgspec import Struct

from wind.model.messages import hashed
from wind.model.records import Metadata
from wind.util import formats, log, paths


class Origin(Struct):
    trace: str
    turn: int  # The last one that was handed over.
    version: int = 1


def save(conversation: str, origin: Origin) -> None:
    formats.write_json(_path(conversation), origin)


def has(conversation: str) -> bool:
    return _path(conversation).exists()


def expect(session: str, harness: str, worktree: Path, origin: Origin) -> None:
    """Save the origin of the agent's first conversation there, whose id is not known yet."""
    save(f"{session} {harness} {worktree}", origin)


def link(metadata: Metadata, session: str, conversation: str) -> None:
    """Name in `metadata` the trace that the conversation continues, if there is one."""
    shape = metadata.provenance.session
    expected = f"{session} {metadata.provenance.harness.name} {metadata.cwd}"
    origin = log.best_effort("a hand-off", partial(_load, conversation, expected))
    if shape and origin:
        shape.continues, shape.continues_turn = origin.trace, origin.turn


def _load(conversation: str, expected: str) -> Origin | None:
    if has(expected) and not has(conversation):
        _path(expected).rename(_path(conversation))
    return formats.read_json(_path(conversation), Origin, hint="delete it")


def _path(name: str) -> Path:
    return paths.home() / "handoffs" / f"{hashed(name)}.json"
