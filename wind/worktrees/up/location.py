"""The folder that a new worktree goes in."""

import os
import re
from itertools import count
from pathlib import Path

from wind import git
from wind.util import files, paths
from wind.util.errors import WindError
from wind.worktrees import worktree
from wind.worktrees.repository import Repository

_PLACEHOLDER = re.compile(r"\{(\w*)\}")


def free_path(repository: Repository, template: str, name: str) -> Path:
    used = set(_PLACEHOLDER.findall(template))
    if used - {"repo"} != {"name"}:
        raise WindError(
            f"worktrees.location is {template!r}; it takes {{name}}, and may take {{repo}}",
            hint=f"mend it in {paths.config()}",
        )
    anchor, stem = _anchor(repository), name.replace("/", "-")
    registered = {one.root for one in worktree.linked(repository.common_dir)}

    def numbered(number: int) -> Path:
        values = {"repo": repository.name, "name": f"{stem}-{number}" if number > 1 else stem}
        filled = _PLACEHOLDER.sub(lambda found: values[found[1]], os.path.expanduser(template))
        return (anchor / filled).resolve()

    return next(p for p in map(numbered, count(1)) if p not in registered and not p.exists())


def hide_from_main(repository: Repository, path: Path) -> None:
    """Exclude a worktree that lies inside the main checkout, so that it is not untracked there."""
    if repository.main and path.is_relative_to(repository.main):
        relative = path.relative_to(repository.main).as_posix()
        if not repository.ask("check-ignore", "--", f"./{relative}"):
            pattern = re.sub(r"[\\*?\[ ]", r"\\\g<0>", relative)
            files.append(repository.common_dir / "info/exclude", os.fsencode(f"\n/{pattern}/\n"))


def _anchor(repository: Repository) -> Path:
    """Return the folder that the location is relative to: the outermost checkout.

    A folder beside a submodule would be inside its superproject.
    """
    anchor = repository.root
    if "core.worktree" in repository.settings:
        while outer := git.ask(anchor, "rev-parse", "--show-superproject-working-tree"):
            anchor = Path(outer)
    return anchor
