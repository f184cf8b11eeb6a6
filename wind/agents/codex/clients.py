"""Reads WIND_TRACE from the daemon's clients, since hooks get the daemon's environment.

It runs inside the hook, so it reads /proc itself where there is one.
"""

import os

from wind import lookup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from wind.agents.base import Switch

    Process = tuple[list[str], str, str]  # Its words, its directory, and its WIND_TRACE.

_NOT_A_CLIENT = ("app-server", "mcp-server", "exec", "e", "sandbox")


def switch(worktree: str) -> "Switch":
    """Any "off" among the clients in that worktree wins. With none there, all are asked."""
    clients = [one for one in _codex_processes() if _is_client(one[0])]
    here = [one for one in clients if _is_in(worktree, one[0], one[1])]
    if any(lookup.means_off(value) for _, _, value in here or clients):
        return "off"
    return "on" if here else "hidden"


def _is_client(words: list[str]) -> bool:
    arguments = words[1:] if _is_codex(words[0]) else words[2:]
    return "--no-daemon" not in arguments and not set(arguments[:1]) & set(_NOT_A_CLIENT)


def _is_codex(word: str) -> bool:
    return os.path.basename(word) in ("codex", "codex.js")


def _is_in(worktree: str, words: list[str], directory: str) -> bool:
    for before, word in zip(words, words[1:], strict=False):  # noqa: RUF007 (a slow import)
        if before in ("-C", "--cd"):
            directory = os.path.join(directory, word)
        elif word.startswith(("--cd=", "-C")) and word != "-C":
            directory = os.path.join(
                directory, word.removeprefix("--cd").removeprefix("-C").lstrip("=")
            )
    checkout = lookup.checkout(directory)
    return checkout is not None and checkout[0] == worktree


def _codex_processes() -> "Iterator[Process]":
    """Those of this user. npm's launcher is `node codex`, so the first two words are looked at."""
    if not os.path.isdir("/proc/self"):
        yield from _from_psutil()
        return
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            words = _fields(f"/proc/{pid}/cmdline")
            if any(map(_is_codex, words[:2])) and os.stat(f"/proc/{pid}").st_uid == os.getuid():
                variables = dict(one.partition("=")[::2] for one in _fields(f"/proc/{pid}/environ"))
                yield words, os.readlink(f"/proc/{pid}/cwd"), variables.get("WIND_TRACE", "")
        except OSError:  # It has just ended.
            continue


def _fields(path: str) -> list[str]:
    return os.fsdecode(lookup.read(path) or b"").split("\0")


def _from_psutil() -> "Iterator[Process]":
    import psutil

    for process in psutil.process_iter(["cmdline"]):
        words = process.info["cmdline"] or []
        try:
            if any(map(_is_codex, words[:2])):
                yield words, process.cwd(), process.environ().get("WIND_TRACE", "")
        except psutil.Error:
            continue
