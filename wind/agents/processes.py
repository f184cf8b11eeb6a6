"""Finds an agent's processes. It runs inside the hook, so it reads /proc where there is one."""

import os

from wind.util import locations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    Process = tuple[list[str], str, str]  # Its arguments, its directory, and its WIND_TRACE.


def of(is_program: "Callable[[str], bool]") -> "Iterator[Process]":
    """Yield this user's processes whose program's file name passes `is_program`."""
    if not os.path.isdir("/proc/self"):
        yield from _from_psutil(is_program)
        return
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            words = arguments(_fields(f"/proc/{pid}/cmdline"), is_program)
            if words is not None and os.stat(f"/proc/{pid}").st_uid == os.getuid():
                variables = dict(one.partition("=")[::2] for one in _fields(f"/proc/{pid}/environ"))
                yield words, os.readlink(f"/proc/{pid}/cwd"), variables.get("WIND_TRACE", "")
        except OSError:  # It has just ended.
            continue


def arguments(words: list[str], is_program: "Callable[[str], bool]") -> list[str] | None:
    """Return the program's arguments, or None for another's. npm's launcher is `node PATH`."""
    for index, word in enumerate(words[:2]):
        if is_program(os.path.basename(word)) and (index == 0 or "/" in word):
            return words[index + 1 :]
    return None


def _fields(path: str) -> list[str]:
    return os.fsdecode(locations.read(path) or b"").split("\0")


def _from_psutil(is_program: "Callable[[str], bool]") -> "Iterator[Process]":
    import psutil

    for process in psutil.process_iter(["cmdline"]):
        words = arguments(process.info["cmdline"] or [], is_program)
        try:
            if words is not None:
                yield words, process.cwd(), process.environ().get("WIND_TRACE", "")
        except psutil.Error:
            continue
