"""Deletes a worktree's folders whole, or not at all."""

import errno
import os
import shlex
import shutil
import stat
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from wind.util.errors import WindError

# The inode, size and time of writing of each file under a folder, by its path from there.
Inventory = dict[str, tuple[int, int, int]]


def require_deletable(folder: Path) -> Inventory:
    """List a folder's files, or raise if it cannot be deleted whole or has a volume mounted in it.

    Deleting a mounted volume would take others' files.
    """
    for mount in psutil.disk_partitions(all=True):
        if Path(mount.mountpoint).is_relative_to(folder):
            raise WindError(
                f"a volume is mounted at {mount.mountpoint}, so nothing was removed",
                hint=f"unmount it first: umount {shlex.quote(mount.mountpoint)}",
            )
    if not os.access(folder.parent, os.W_OK):
        raise _forbidden(folder.parent)
    return take_inventory(folder)


def take_inventory(folder: Path) -> Inventory:
    start = len(str(folder)) + 1
    return {
        path[start:]: (facts.st_ino, facts.st_size, facts.st_mtime_ns)
        for path, facts in _deletable_files(str(folder))
    }


def detach(root: Path | None, examined: Inventory, git_dir: Path, trash: Path) -> list[Path]:
    """Rename a worktree's folder, move its git directory to `trash`, and return both paths.

    A rename is one step and can be undone, which is done if a file differs from `examined`.
    """
    suffix = f".removed-{os.urandom(3).hex()}"
    with ExitStack() as undo:
        detached = []
        if root:
            detached.append(_rename(root, root.with_name(root.name[:100] + suffix), undo))
            _require_unchanged(root, examined, take_inventory(detached[0]))
        detached.append(_rename(git_dir, trash / (git_dir.name[:100] + suffix), undo))
        undo.pop_all()
    return detached


def delete(folder: Path) -> bool:
    """Delete a folder, its read-only parts too. Return whether all of it went."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        for parent, _, _ in os.walk(folder):
            with suppress(OSError):
                os.chmod(parent, stat.S_IRWXU)
        shutil.rmtree(folder, ignore_errors=True)
    return not folder.exists()


def _deletable_files(folder: str) -> Iterator[tuple[str, os.stat_result]]:
    if not os.access(folder, os.R_OK | os.X_OK):
        raise _forbidden(Path(folder))
    with os.scandir(folder) as listing:
        entries = list(listing)
    if entries and not _may_empty(folder):
        raise _forbidden(Path(folder))
    for entry in entries:
        with suppress(FileNotFoundError):  # A running program's temporary file.
            if entry.is_dir(follow_symlinks=False):
                yield from _deletable_files(entry.path)
            else:
                yield entry.path, entry.stat(follow_symlinks=False)


def _may_empty(folder: str) -> bool:
    """Tell whether a folder is writable, or one's own and read-only, as Go and Bazel leave them.

    Such a folder can be made writable.
    """
    facts = os.stat(folder)
    is_own_and_read_only = facts.st_uid == os.geteuid() and not facts.st_mode & stat.S_IWUSR
    return is_own_and_read_only or os.access(folder, os.W_OK)


def _forbidden(folder: Path) -> WindError:
    quoted = shlex.quote(str(folder))
    is_own = folder.stat().st_uid == os.geteuid()
    mend = f"chmod u+rwx {quoted}" if is_own else f'sudo chown -R "$USER" {quoted}'
    return WindError(
        f"you may not read or change {folder}, so nothing was removed", hint=f"run: {mend}"
    )


def _rename(folder: Path, target: Path, undo: ExitStack) -> Path:
    try:
        folder.rename(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        return folder  # It is part of a container's image, and can only be deleted in place.
    undo.callback(target.rename, folder)
    return target


def _require_unchanged(root: Path, before: Inventory, now: Inventory) -> None:
    if written := min((name for name in now if now[name] != before.get(name)), default=None):
        raise WindError(
            f"{root / written} was written while wind was looking, so nothing was removed",
            hint="stop the program that writes there, and try again",
        )
