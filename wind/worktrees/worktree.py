"""A repository's checkouts, and what wind has recorded of those that it made."""

import difflib
import os
import shlex
from pathlib import Path

from msgspec import Struct

from wind import git
from wind.model.manifest import Checkout
from wind.util import formats, locations
from wind.util.errors import NotFound, WindError
from wind.worktrees.repository import HEADS, Repository

_NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=")


class Handoff(Struct):
    """What `wind up --from` made for an agent: a conversation to resume, or else a first prompt."""

    agent: str
    conversation: str | None = None
    prompt: str | None = None
    launched: bool = False


class Record(Struct):
    """What wind records of a worktree that it made, kept in that worktree's git directory."""

    name: str
    port: int | None = None
    agent: str | None = None  # The last one launched.
    trusted: bool = True  # False for a stranger's branch, until the person says otherwise.
    filled: bool = False  # Whether it has its submodules and copied files.
    setup_due: bool = True
    parent_inode: int | None = None  # Of the folder that it lies in, to tell if that is replaced.
    session_stored: bool = False  # It continues a session that a stream already has.
    handoff: Handoff | None = None
    version: int = 1

    @property
    def git_options(self) -> tuple[str, ...]:
        """Options that turn git's hooks off in an untrusted worktree.

        With husky and its like, the hooks are files of the checkout: a stranger's code.
        """
        return () if self.trusted else _NO_HOOKS


class Worktree(Struct):
    checkout: Checkout
    record: Record | None  # None where wind did not make it.

    @property
    def root(self) -> Path:
        return self.checkout.root

    @property
    def git_dir(self) -> Path:
        return self.checkout.git_dir

    @property
    def name(self) -> str:
        return self.record.name if self.record else self.root.name

    @property
    def missing(self) -> bool:
        """Whether its folder was deleted, or moved, behind git's back."""
        found = Checkout.find(self.root)
        return not (found and found.git_dir.resolve() == self.git_dir)

    @property
    def out_of_reach(self) -> bool:
        """Whether it is missing, yet may well exist, as on a drive that is not plugged in.

        Only its absence from the very folder that it was made in shows that it was deleted.
        """
        if not self.missing:
            return False
        try:
            beside, inode = os.listdir(self.root.parent), self.root.parent.stat().st_ino
            if self.root.name in beside and os.listdir(self.root):
                return True
        except OSError:
            return True
        if self.record and self.record.parent_inode is not None:
            return inode != self.record.parent_inode
        return not beside  # An empty folder may be where a drive is mounted.

    def save(self) -> None:
        formats.write_json(self.git_dir / locations.WORKTREE, self.record)


class Head(Struct):
    commit: str | None = None  # None on a branch that has no commit yet.
    branch: str | None = None


def linked(common_dir: Path) -> list[Worktree]:
    """List the linked worktrees without running git, which is quick enough for completion."""
    found = []
    for git_dir in sorted(common_dir.glob("worktrees/*")):
        try:
            link = os.fsdecode((git_dir / "gitdir").read_bytes().rstrip(b"\r\n"))
        except (FileNotFoundError, NotADirectoryError):  # Being made or removed just now.
            continue
        hint = "delete that file, and wind will leave this worktree to git"
        record = formats.read_json(git_dir / locations.WORKTREE, Record, hint=hint)
        found.append(Worktree(Checkout((git_dir / link).parent.resolve(), git_dir), record))
    return found


def every(repository: Repository) -> list[Worktree]:
    main = [Worktree(repository.checkout, None)] if repository.main else []
    return main + linked(repository.common_dir)


def made(repository: Repository) -> list[Worktree]:
    return [one for one in linked(repository.common_dir) if one.record]


def find(repository: Repository, name: str) -> Worktree | None:
    """Find a worktree by the name that wind gave it: the agent may have switched its branch."""
    return next((one for one in made(repository) if one.name == name), None)


def here(repository: Repository) -> Worktree | None:
    git_dir = repository.standing_in and repository.standing_in.git_dir.resolve()
    return next((one for one in every(repository) if one.git_dir == git_dir), None)


def require(repository: Repository, name: str) -> Worktree:
    """Find any checkout by its name, else by its branch or its folder, or raise NotFound."""
    if found := find(repository, name):
        return found
    all_heads, folder = heads(repository), Path(name).resolve()
    for one in every(repository):
        if name in (all_heads.get(one.root, Head()).branch, one.name) or folder == one.root:
            return one
    meant = difflib.get_close_matches(name, [one.name for one in made(repository)], n=1)
    raise NotFound(
        f"there is no worktree named {name}",
        hint=f"did you mean {meant[0]}?" if meant else "`wind ls` lists them",
    )


def require_record(worktree: Worktree) -> Record:
    if worktree.record is None:
        raise WindError(
            f"wind did not make {worktree.root}, and so leaves it alone",
            hint="name a worktree that `wind up` made; `wind ls` lists them",
        )
    return worktree.record


def require_not_moved(repository: Repository, worktree: Worktree) -> None:
    """Raise if a worktree only seems deleted, because it or its repository was moved by hand."""
    standing_in = repository.standing_in
    if not worktree.missing:
        return
    if standing_in and standing_in.git_dir.resolve() == worktree.git_dir:
        folder = standing_in.root
    elif (found := Checkout.find(worktree.root)) and not found.git_dir.exists():
        folder = worktree.root
    else:
        return
    raise WindError(
        f"{worktree.name} or its repository has been moved, and git has lost track of it",
        hint=f"run: {shlex.join(['git', 'worktree', 'repair', str(folder)])}",
    )


def heads(repository: Repository) -> dict[Path, Head]:
    found = {}
    for entry in repository.run("worktree", "list", "--porcelain").strip("\n").split("\n\n"):
        fields = {key: value for key, _, value in (x.partition(" ") for x in entry.split("\n"))}
        path = Path(fields["worktree"]).resolve()
        commit = fields.get("HEAD", "")
        # git lists a submodule's main checkout under its git directory.
        found[repository.root if path == repository.common_dir else path] = Head(
            commit if commit.strip("0") else None,
            fields.get("branch", "").removeprefix(HEADS) or None,
        )
    return found


def log(git_dir: Path, *arguments: str) -> str:
    """Run git on a git directory alone, whose checkout may be gone."""
    return git.run(git_dir, "--git-dir=.", "--work-tree=.", *arguments)
