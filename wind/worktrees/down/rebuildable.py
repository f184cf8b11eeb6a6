"""Sorts ignored files by how sure it is that a tool can make them again.

A folder's name only suggests it. A file is rebuildable if the tool's own records say so too.
docs/worktrees.md lists the names and the records.
"""

import csv
import os
import re
from collections.abc import Callable, Container, Iterator
from enum import Enum, auto
from functools import cache
from pathlib import Path

from wind.worktrees.down import layouts

# Ordinary words, which suggest a build only at the top of a project.
OUTPUT_FOLDERS = frozenset({"build", "dist", "target", "coverage", "_build"})
TOOL_FOLDERS = frozenset(
    {"node_modules", ".turbo", ".venv", "venv", "__pycache__", ".nox", ".nuxt", ".svelte-kit"}
    | layouts.BY_FOLDER.keys() - OUTPUT_FOLDERS
)
_PROJECT_FILE = re.compile(
    r"package\.json|pyproject\.toml|setup\.(py|cfg)|Cargo\.toml|go\.mod|pom\.xml|mix\.exs|Gemfile"
    r"|build\.(gradle(\.kts)?|sbt)|CMakeLists\.txt|meson\.build|Makefile|pubspec\.yaml|dune-project"
)
_BYPRODUCT = re.compile(r".*\.pyc|\.DS_Store", re.DOTALL)
_CACHE_SIGNATURE = b"Signature: 8a477f597d28d172789f06886806bc55"
_PROGRAM_STARTS = (b"\x7fELF", b"\xcf\xfa\xed\xfe")  # On Linux, and on macOS.
# npm, pnpm and the two Yarns write these as they finish.
_INSTALL_RECORDS = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")
_PACKAGE = re.compile(r"(.*/node_modules/)?(@[^/]+/)?[^/]+/")
_INSTALL_NS = 120 * 10**9  # How long a package or an environment may take to be written.
_VENV_SCAFFOLD = re.compile(
    r"pyvenv\.cfg|CACHEDIR\.TAG|lib64|\.gitignore|\.lock"
    r"|bin/(python|pypy)[\d.]*t?"
    r"|lib/[^/]+/site-packages/(_virtualenv\.(py|pth)|[^/]+\.virtualenv)"
)
_VENV_SCRIPT = re.compile(r"bin/((de)?[aA]ctivate(_this)?|pydoc)(\.\w+)?")

# Says whether a tool made the file at this path within its folder.
Evidence = Callable[[str], bool]


class Origin(Enum):
    REBUILDABLE = auto()
    LIKELY_BUILT = auto()  # In a folder that is named like a tool's, with no proof.
    UNKNOWN = auto()


def is_named_like_output(name: str, tracked_folders: Container[str]) -> bool:
    """Tell by names alone whether a file is a tool's. Nothing may be deleted on this answer."""
    return bool(_BYPRODUCT.fullmatch(os.path.basename(name))) or any(
        _has_tool_name(folder) or os.path.basename(folder) in OUTPUT_FOLDERS
        for folder in folders_of(name)
        if folder not in tracked_folders
    )


def folders_of(name: str) -> Iterator[str]:
    while name := name.rpartition("/")[0]:
        yield name


class Sorter:
    """Judges the ignored files of one checkout, reading each folder's records once."""

    def __init__(self, root: Path, tracked_folders: Container[str]) -> None:
        self._root, self._tracked_folders = root, tracked_folders
        self._known: dict[str, list[tuple[str, Evidence]]] = {"": []}

    def origin(self, name: str) -> Origin:
        folder, _, leaf = name.rpartition("/")
        if _BYPRODUCT.fullmatch(leaf) or self._is_link_to_a_tools_folder(name):
            return Origin.REBUILDABLE
        around = self._tools_folders(folder)
        if any(made(name.removeprefix(f"{top}/")) for top, made in around):
            return Origin.REBUILDABLE
        return Origin.LIKELY_BUILT if around else Origin.UNKNOWN

    def is_inside_a_tools_folder(self, name: str) -> bool:
        return bool(self._tools_folders(name.rpartition("/")[0]))

    def _tools_folders(self, folder: str) -> list[tuple[str, Evidence]]:
        """List those of `folder` and its parents that seem to be a tool's, with their evidence."""
        if folder not in self._known:
            above = self._tools_folders(folder.rpartition("/")[0])
            evidence = None if folder in self._tracked_folders else self._evidence(folder)
            self._known[folder] = [*above, (folder, evidence)] if evidence else above
        return self._known[folder]

    def _evidence(self, folder: str) -> Evidence | None:
        """Return a test of which files in `folder` a tool made, or None if it seems no tool's."""
        path = self._root / folder
        if (path / "pyvenv.cfg").is_file():
            return _installed_by_pip(path)
        if path.name == "node_modules":
            return _installed_by_npm(path)
        if not (_has_tool_name(folder) or path.name in OUTPUT_FOLDERS):
            return None
        layout = layouts.BY_FOLDER.get(path.suffix or path.name)
        if layout and any(_is_marker_file(path / marker) for marker in layout.marks):
            return lambda name: layout.has(path, name) or _is_compiled_program(path / name)
        is_tools = _has_tool_name(folder) or _is_marker_file(path / layouts.CACHE_TAG)
        return _no_proof if is_tools or self._is_project(path.parent) else None

    def _is_project(self, folder: Path) -> bool:
        return folder == self._root or any(map(_PROJECT_FILE.fullmatch, os.listdir(folder)))

    def _is_link_to_a_tools_folder(self, name: str) -> bool:
        named = _has_tool_name(name) or os.path.basename(name) in OUTPUT_FOLDERS
        return named and (self._root / name).is_symlink()


def _has_tool_name(folder: str) -> bool:
    return os.path.basename(folder) in TOOL_FOLDERS or folder.endswith(".egg-info")


def _no_proof(name: str) -> bool:
    return False


def _is_marker_file(path: Path) -> bool:
    if path.name == layouts.CACHE_TAG:
        return path.is_file() and path.read_bytes().startswith(_CACHE_SIGNATURE)
    return path.exists()


def _is_compiled_program(path: Path) -> bool:
    """Know a program by its first bytes, since it can have any name."""
    return os.access(path, os.X_OK) and layouts.head(path).startswith(_PROGRAM_STARTS)


def _installed_by_npm(folder: Path) -> Evidence:
    """Accept the files that were written with their package, and not since the last install."""
    records = [folder / name for name in _INSTALL_RECORDS if (folder / name).is_file()]
    if not records:
        return _no_proof
    last_install = max(map(_written, records))

    @cache
    def deadline(package: str) -> int:
        manifest = folder / package / "package.json"
        return min(_written(manifest) + _INSTALL_NS, last_install) if manifest.is_file() else -1

    def installed(name: str) -> bool:
        if layouts.NODE_MODULES.has(folder, name) or (folder / name).is_symlink():
            return True
        package = _PACKAGE.match(name)
        return package is not None and _written(folder / name) <= deadline(package[0])

    return installed


def _installed_by_pip(folder: Path) -> Evidence:
    """Accept the files that a package's RECORD lists, and that have not been written since."""
    installed: dict[str, int] = {}
    made = _written(folder / "pyvenv.cfg") + _INSTALL_NS
    for script in (f"bin/{path.name}" for path in folder.glob("bin/*")):
        if _VENV_SCRIPT.fullmatch(script):  # People add their variables to these.
            installed[script] = made
    for record in folder.glob("lib/*/site-packages/*.dist-info/RECORD"):
        base, time = record.parents[1].relative_to(folder), _written(record)
        for row in csv.reader(record.read_text(errors="surrogateescape").splitlines()):
            installed |= {os.path.normpath(f"{base}/{name}"): time for name in row[:1]}
    return lambda name: (
        bool(_VENV_SCAFFOLD.fullmatch(name))
        or (name in installed and _written(folder / name) <= installed[name])
    )


def _written(path: Path) -> int:
    return path.lstat().st_mtime_ns
