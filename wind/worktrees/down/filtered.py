"""Finds the files of which a clean filter keeps a part out of git, such as a notebook's outputs."""

import filecmp
import tempfile
from contextlib import suppress
from pathlib import Path

from wind import git
from wind.worktrees.down.index import Index

_NO_FILTER = ("unspecified", "unset", "set")
_LOSSLESS = "lfs"  # It keeps the whole file in the repository, and asking it may need the network.


def stripped(index: Index, committed: list[str], edited: list[str]) -> list[str]:
    """Pick the files that git might not give back byte for byte.

    A `committed` file is compared with what a new checkout would hold. An `edited` one has
    nothing to be compared with, so having a filter is enough.
    """
    drivers = _drivers(index, committed + edited)
    unsure = drivers.keys() & edited
    comparable = [name for name in drivers.keys() - unsure if drivers[name] != _LOSSLESS]
    return sorted(unsure | _unlike_a_checkout(index, comparable))


def _drivers(index: Index, names: list[str]) -> dict[str, str]:
    """Name the filter of each plain file that has one."""
    answer = git.fields(index.run("check-attr", "-z", "--stdin", "filter", feed=names))
    return {
        name: driver
        for name, driver in zip(answer[::3], answer[2::3], strict=True)
        if driver not in _NO_FILTER
        and (index.root / name).is_file()
        and not (index.root / name).is_symlink()
    }


def _unlike_a_checkout(index: Index, names: list[str]) -> set[str]:
    if not names:
        return set()
    with tempfile.TemporaryDirectory(prefix="wind-checkout-") as fresh:
        with suppress(git.GitFailed):  # What a broken filter leaves out counts as unlike.
            index.check_out(names, Path(fresh))
        same, _, _ = filecmp.cmpfiles(index.root, fresh, names, shallow=False)
    return set(names) - set(same)
