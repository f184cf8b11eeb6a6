"""Finds the .env files of a worktree."""

import os
import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager
from errno import EACCES, ELOOP, ENOENT, ENOTDIR, EPERM
from pathlib import Path

from wind.util.errors import TooLarge, WindError

MOST_ENTRIES = 10_000_000
LARGEST_FILE = 16 << 20

_ENV_FILE = re.compile(r"(?i)\.(?:flask)?env(?:rc)?(?:[._-].*)?|.+\.env(?:\..+)?|\.dev\.vars.*")
# Templates are public, and people copy their stand-ins into code and docs.
_NOT_ENV_FILE = re.compile(
    r"(?i).*[._-](?:example|sample|template|tpl|tmpl|dist|schema|[cm]?[jt]s|py|md|swp|gpg|enc)"
    r"|(?:example|sample|template)\.env"
)
_NEVER_ENTERED = frozenset(
    {".git", ".hg", ".jj", "node_modules", "bower_components", "site-packages", "__pycache__"}
)
# A name like `vendor` or `target` proves nothing. The file that a tool leaves there does.
_TOOL_FILES = frozenset({"CACHEDIR.TAG", "conda-meta"})
_TOOL_FILES_BY_FOLDER = {"vendor": {"autoload.php", "modules.txt"}, "Pods": {"Manifest.lock"}}


def env_files(root: Path, searched: list[str] | None = None) -> Iterator[Path]:
    """Yield every .env file of a worktree, the shallowest first, or raise a WindError.

    The folders that it looks in are added to `searched`.
    """
    entries: Counter[str] = Counter()  # By top-level folder, to name the one that is too large.
    room = MOST_ENTRIES
    folders = deque([(str(root), "", True)])
    while folders:
        folder, top, descend = folders.popleft()
        names, subfolders, links = _list(folder)
        if searched is not None:
            searched.append(folder)
        entries[top] += len(names)
        if (room := room - len(names)) < 0:
            raise _too_many(root, root / entries.most_common(1)[0][0])
        for name in sorted(filter(has_env_name, names)):
            if _is_env_file(path := Path(folder, name)):
                yield path
        if descend and not (top and _belongs_to_a_tool(folder, names)):
            # A link may lead anywhere, so only the folder that it names is read.
            outside = [name for name in links if _leaves(root, Path(folder, name))]
            for name in sorted({*subfolders, *outside} - _NEVER_ENTERED):
                folders.append((os.path.join(folder, name), top or name, name not in outside))


def _list(folder: str) -> tuple[list[str], list[str], list[str]]:
    """List all the names in `folder`, those of its folders, and those of its links to folders."""
    names, subfolders, links = [], [], []
    with _reading(folder), os.scandir(folder) as listing:
        for entry in listing:
            names.append(entry.name)
            if entry.is_dir(follow_symlinks=False):
                subfolders.append(entry.name)
            elif entry.is_symlink() and os.path.isdir(entry):
                links.append(entry.name)
    return names, subfolders, links


def has_env_name(name: str) -> bool:
    if "v" not in name and "V" not in name:  # Spares most names the expressions.
        return False
    return bool(_ENV_FILE.fullmatch(name)) and not _NOT_ENV_FILE.fullmatch(name)


def _is_env_file(path: Path) -> bool:
    with _reading(path):
        if not path.is_file() or _is_binary(path):
            return False
        if path.stat().st_size > LARGEST_FILE:
            raise TooLarge(
                f"{path} is over {LARGEST_FILE >> 20} MiB, too large to read for secrets",
                hint="rename it or move it out of the worktree, then run `wind flush`",
            )
        return True
    return False


def _is_binary(path: Path) -> bool:
    """Tell whether a file named like a .env is a texture or an archive. Text has no four NULs."""
    with path.open("rb") as file:
        return path.stat().st_size > 1 << 20 and b"\0" * 4 in file.read(1 << 16)


def _belongs_to_a_tool(folder: str, names: list[str]) -> bool:
    own = _TOOL_FILES_BY_FOLDER.get(os.path.basename(folder), ())
    return not _TOOL_FILES.union(own).isdisjoint(names)


def _leaves(root: Path, link: Path) -> bool:
    return not link.resolve().is_relative_to(root.resolve())


@contextmanager
def _reading(path: str | Path) -> Iterator[None]:
    """Pass over what is gone, or closed to the agent too. Any other failure could hide a secret."""
    try:
        yield
    except OSError as error:
        if error.errno not in (ENOENT, ENOTDIR, ELOOP, EACCES, EPERM):
            raise WindError(
                f"cannot look for .env files in {path}: {error.strerror}",
                hint="make it readable or move it out of the worktree, then run `wind flush`",
            ) from None


def _too_many(root: Path, largest: Path) -> TooLarge:
    return TooLarge(
        f"{root} holds over {MOST_ENTRIES:,} files, too many to search for .env files; "
        f"most are in {largest}",
        hint="put an empty file named CACHEDIR.TAG in a folder to skip the folders below it, "
        "then run `wind flush`",
    )
