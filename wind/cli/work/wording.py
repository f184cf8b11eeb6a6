"""Phrases that the worktree commands share."""

import shlex
from collections.abc import Sequence
from pathlib import Path

NAMED_AT_MOST = 5


def some(names: Sequence[str], at_most: int = NAMED_AT_MOST) -> str:
    shown = ", ".join(name.replace("\n", "\\n") for name in names[:at_most])
    return f"{shown} and {len(names) - at_most:,} more" if names[at_most:] else shown


def command(*words: str | Path) -> str:
    """Join words into a shell command that is safe to paste."""
    return shlex.join(map(str, words))
