"""Reads WIND_TRACE from the daemon's clients, since hooks get the daemon's environment.

It runs inside the hook, so it reads /proc itself where there is one.
"""

import os

from wind import lookup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from wind.agents.base import Switch

    Process = tuple[list[str], str, str]  # Its arguments, its directory, and its WIND_TRACE.

_PROGRAMS = ("codex", "codex.js")
_RELEASED_AS = ("codex-x86_64-", "codex-aarch64-")
_NOT_A_CLIENT = {
    *("app-server", "mcp-server", "exec-server", "remote-control", "exec", "e", "review"),
    *("sandbox", "login", "mcp", "plugin", "update", "doctor", "debug"),
}
_TAKE_A_VALUE = {
    *("-c", "--config", "--enable", "--disable", "-m", "--model", "-p", "--profile", "-C", "--cd"),
    *("-s", "--sandbox", "-a", "--ask-for-approval", "-i", "--image", "--add-dir", "--remote"),
    "--local-provider",
}


def switch(worktree: str) -> "Switch":
    """Any "off" among the clients in that worktree wins. With none there, all are asked."""
    clients = [one for one in _codex_processes() if _is_client(one[0])]
    here = [one for one in clients if _is_in(worktree, one[0], one[1])]
    if any(lookup.means_off(value) for _, _, value in here or clients):
        return "off"
    may_be_visiting = any(lookup.means_off(value) and _roams(words) for words, _, value in clients)
    return "on" if here and not may_be_visiting else "hidden"


def _is_client(arguments: list[str]) -> bool:
    return "--no-daemon" not in arguments and not set(_operands(arguments)[:1]) & _NOT_A_CLIENT


def _roams(arguments: list[str]) -> bool:
    """Tell whether it was started to open conversations of other directories too."""
    command, *rest = _operands(arguments) or [""]
    return command == "agents" or (command == "resume" and (bool(rest) or "--all" in arguments))


def _operands(arguments: list[str]) -> list[str]:
    """Leave out the options, which may come before the subcommand."""
    pairs = zip(["", *arguments], arguments, strict=False)
    return [word for before, word in pairs if before not in _TAKE_A_VALUE and word[:1] not in "-"]


def _arguments(words: list[str]) -> list[str] | None:
    """Return Codex's arguments, or None for another program. npm's launcher is `node PATH`."""
    for index, word in enumerate(words[:2]):
        name = os.path.basename(word)
        if (name in _PROGRAMS or name.startswith(_RELEASED_AS)) and (index == 0 or "/" in word):
            return words[index + 1 :]
    return None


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
    """Those of this user."""
    if not os.path.isdir("/proc/self"):
        yield from _from_psutil()
        return
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            words = _arguments(_fields(f"/proc/{pid}/cmdline"))
            if words is not None and os.stat(f"/proc/{pid}").st_uid == os.getuid():
                variables = dict(one.partition("=")[::2] for one in _fields(f"/proc/{pid}/environ"))
                yield words, os.readlink(f"/proc/{pid}/cwd"), variables.get("WIND_TRACE", "")
        except OSError:  # It has just ended.
            continue


def _fields(path: str) -> list[str]:
    return os.fsdecode(lookup.read(path) or b"").split("\0")


def _from_psutil() -> "Iterator[Process]":
    import psutil

    for process in psutil.process_iter(["cmdline"]):
        words = _arguments(process.info["cmdline"] or [])
        try:
            if words is not None:
                yield words, process.cwd(), process.environ().get("WIND_TRACE", "")
        except psutil.Error:
            continue
