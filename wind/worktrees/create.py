"""Finding and making the worktree for a name."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from msgspec import Struct

from wind import formats, git
from wind.errors import WindError
from wind.manifest import Checkout

MAX_NAME_BYTES = 200
_RECORD = "wind/worktree.json"


class Made(Struct):
    """Kept in the git directory of each worktree that wind made."""

    name: str
    made_branch: bool
    version: int = 1


class Listed(Struct):
    path: Path
    branch: str | None


def check_name(checkout: Checkout, name: str) -> None:
    plain = name.isprintable() and not name.startswith("-") and name not in ("HEAD", "@")
    fits = plain and len(name.encode()) <= MAX_NAME_BYTES
    if not fits or not git.ask(checkout.root, "check-ref-format", "--branch", name) == name:
        raise WindError(
            f"{name!r} cannot be a branch's name",
            hint="use one like fix-login: no spaces, no .. or ~^:?*[\\, and 200 bytes at most",
        )


def listed(checkout: Checkout) -> list[Listed]:
    """The main checkout comes first."""
    found = []
    for entry in git.run(checkout.root, "worktree", "list", "--porcelain").strip().split("\n\n"):
        fields = {key: value for key, _, value in (x.partition(" ") for x in entry.split("\n"))}
        branch = fields.get("branch", "").removeprefix("refs/heads/")
        found.append(Listed(Path(fields["worktree"]), branch or None))
    return found


def find(checkout: Checkout, name: str) -> Checkout | None:
    """By the name that wind made it under: the agent may have switched its branch since."""
    worktrees = listed(checkout)
    for worktree in worktrees[1:]:
        other = Checkout.find(worktree.path)
        made = other and formats.read_json(other.git_dir / _RECORD, Made, hint="delete that file")
        if made and made.name == name:
            return other
    for worktree in worktrees:
        if worktree.branch == name and worktree.path.exists():
            raise WindError(
                f"branch {name} is already checked out in {worktree.path}",
                hint="choose another name, or run `wind connect` there",
            )
    return None


def starting_point(checkout: Checkout, name: str, base: str | None) -> str | None:
    """The commit for a new branch; None if the branch exists."""
    if _commit(checkout, f"refs/heads/{name}"):
        if base is not None:
            raise WindError(f"branch {name} exists already", hint="leave --base out to open it")
        return None
    if base is not None:
        commit = _commit(checkout, base)
        if commit is None:
            raise WindError(f"{base} names no commit", hint="check it, or fetch it first")
        return commit
    commit = git.ask(checkout.common_dir, "rev-parse", "--verify", "--quiet", "HEAD^{commit}")
    if commit is None:
        raise WindError(
            "this repository has no commits yet",
            hint="make one first: git commit --allow-empty -m 'First commit'",
        )
    return commit


@contextmanager
def making(checkout: Checkout, name: str, start: str | None) -> Iterator[Checkout]:
    """If the body fails, or git does, all that was made is removed again."""
    worktrees = listed(checkout)
    for worktree in worktrees[1:]:
        if worktree.branch == name and not worktree.path.exists():  # Deleted by hand.
            git.run(checkout.root, "worktree", "remove", str(worktree.path))
    path = _free_path(worktrees[0].path, name, {w.path for w in worktrees if w.branch != name})
    folder_is_new = not path.parent.exists()
    if start:
        git.run(checkout.root, "branch", "--no-track", name, start)
    try:
        git.run(checkout.root, "worktree", "add", "--quiet", str(path), name)
        made = Checkout.require(path)
        formats.write_json(made.git_dir / _RECORD, Made(name, made_branch=bool(start)))
        yield made
    except BaseException:
        git.ask(checkout.root, "worktree", "remove", "--force", str(path))
        if start:
            git.ask(checkout.root, "branch", "-D", name)
        if folder_is_new:
            with suppress(OSError):
                path.parent.rmdir()
        raise


def _commit(checkout: Checkout, revision: str) -> str | None:
    options = ("--verify", "--quiet", "--end-of-options")
    return git.ask(checkout.root, "rev-parse", *options, f"{revision}^{{commit}}")


def _free_path(main: Path, name: str, registered: set[Path]) -> Path:
    stem = f"{main.name.removesuffix('.git')}-{name.replace('/', '-')}"
    paths = (main.parent / "worktrees" / (f"{stem}-{n}" if n > 1 else stem) for n in count(1))
    return next(path for path in paths if path not in registered and not os.path.lexists(path))
