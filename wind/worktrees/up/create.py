"""Making a worktree, all or nothing."""

import shlex
import shutil
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from wind import git
from wind.model.manifest import Checkout
from wind.util.errors import WindError
from wind.worktrees import branches
from wind.worktrees.repository import Repository
from wind.worktrees.up import location, ports
from wind.worktrees.up.start import Start
from wind.worktrees.up.trust import is_strangers
from wind.worktrees.worktree import Record, Worktree


@contextmanager
def making(
    repository: Repository, name: str, start: Start, template: str, *, trust: bool
) -> Iterator[Worktree]:
    """Make a worktree and its branch, and undo both if git or the body fails, or a signal comes."""
    trusted = trust or not is_strangers(repository, name, start.branch_record)
    undo = ExitStack()
    with _signals_as_exits():
        try:
            with repository.locked():
                path = location.free_path(repository, template, name)
                record = Record(name, ports.choose(repository, name), trusted=trusted)
                if start.branch_record:
                    repository.run("branch", "--no-track", name, start.branch_record.start)
                    undo.callback(branches.delete, repository, name, start.branch_record.start)
                    branches.set_up(repository, name, start.branch_record, start.upstream)
                new_folders = [folder for folder in path.parents if not folder.exists()]
                undo.callback(_remove, repository, path, new_folders)
                repository.run(*record.git_options, "worktree", "add", "--quiet", str(path), name)
                made = Worktree(Checkout(path, Checkout.require(path).git_dir.resolve()), record)
                record.parent_inode = path.parent.stat().st_ino
                made.save()
                location.hide_from_main(repository, path)
            yield made
        except BaseException:
            with repository.locked():
                undo.close()
            raise


def restore(worktree: Worktree, record: Record) -> None:
    """Check out again a worktree that was deleted by hand, with its commits and staged changes."""
    if worktree.root.exists() and any(worktree.root.iterdir()):
        raise WindError(
            f"{worktree.root} is no longer a checkout of this repository",
            hint="move that folder away, and run this again",
        )
    if worktree.out_of_reach:  # A second checkout would share the index of the one that returns.
        tidy = shlex.join(["wind", "down", "--force", worktree.name])
        raise WindError(
            f"{worktree.root} is out of reach, perhaps on an absent drive",
            hint=f"connect the drive; or, if the folder is gone for good, first run: {tidy}",
        )
    worktree.root.mkdir(exist_ok=True)
    with _signals_as_exits():
        try:
            (worktree.root / ".git").write_bytes(b"gitdir: " + bytes(worktree.git_dir) + b"\n")
            git.run(worktree.root, *record.git_options, "checkout-index", "--all", "--index")
        except BaseException:
            shutil.rmtree(worktree.root)
            raise
    record.filled, record.setup_due = False, True
    record.parent_inode = worktree.root.parent.stat().st_ino
    worktree.save()


def _remove(repository: Repository, path: Path, new_folders: list[Path]) -> None:
    repository.ask("worktree", "remove", "--force", "--force", str(path))
    for folder in new_folders:
        with suppress(OSError):
            folder.rmdir()


@contextmanager
def _signals_as_exits() -> Iterator[None]:
    with ExitStack() as afterwards:
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) == signal.SIG_DFL:  # Under nohup, it stays ignored.
                signal.signal(number, lambda received, _: sys.exit(128 + received))
                afterwards.callback(signal.signal, number, signal.SIG_DFL)
        yield
