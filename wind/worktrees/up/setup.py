"""A repository's setup command, which runs only once the person has approved its exact text."""

import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from wind.model import config
from wind.util import formats
from wind.util.errors import WindError
from wind.worktrees.repository import Repository


class _Approved(Struct):
    """The approved setup commands, kept in the git directory, where no commit can add one."""

    commands: list[str] = []
    version: int = 1


def command(root: Path, source: Path | None) -> str:
    """Read the worktree's setup command, else the main checkout's, which may be uncommitted."""
    for folder in filter(None, (root, source)):
        if (folder / config.REPOSITORY_FILE).exists():
            return config.load_repository(folder / config.REPOSITORY_FILE).setup.command.strip()
    return ""


def is_approved(repository: Repository, text: str) -> bool:
    return text in _approved(repository).commands


def approve(repository: Repository, text: str) -> None:
    with repository.locked():
        formats.write_json(_path(repository), _Approved([*_approved(repository).commands, text]))


def run(text: str, root: Path, environment: Mapping[str, str]) -> None:
    # Piped input is the agent's, and stdout is for the worktree's path.
    keyboard = None if sys.stdin and sys.stdin.isatty() else subprocess.DEVNULL
    status = subprocess.call(
        ["/bin/sh", "-ec", text], cwd=root, env=environment, stdin=keyboard, stdout=sys.stderr
    )
    if status:
        raise WindError(
            f"the setup command failed with status {status}",
            hint=f"mend setup.command in {config.REPOSITORY_FILE}, or add --no-setup",
        )


def _approved(repository: Repository) -> _Approved:
    hint = "delete it, and wind will ask again"
    return formats.read_json(_path(repository), _Approved, hint=hint) or _Approved()


def _path(repository: Repository) -> Path:
    return repository.common_dir / "wind/approved.json"
