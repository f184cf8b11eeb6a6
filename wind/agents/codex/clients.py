"""Reads WIND_TRACE from the daemon's clients, since hooks get the daemon's environment."""

import os

from wind.agents import processes
from wind.util import locations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wind.agents.base import Switch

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
    clients = [one for one in processes.of(_is_codex) if _is_client(one[0])]
    here = [one for one in clients if _is_in(worktree, one[0], one[1])]
    if any(locations.means_off(value) for _, _, value in here or clients):
        return "off"
    may_be_visiting = any(
        locations.means_off(value) and _roams(words) for words, _, value in clients
    )
    return "on" if here and not may_be_visiting else "hidden"


def _is_codex(name: str) -> bool:
    return name in _PROGRAMS or name.startswith(_RELEASED_AS)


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


def _is_in(worktree: str, words: list[str], directory: str) -> bool:
    for before, word in zip(words, words[1:], strict=False):  # noqa: RUF007 (a slow import)
        if before in ("-C", "--cd"):
            directory = os.path.join(directory, word)
        elif word.startswith(("--cd=", "-C")) and word != "-C":
            directory = os.path.join(
                directory, word.removeprefix("--cd").removeprefix("-C").lstrip("=")
            )
    checkout = locations.checkout(directory)
    return checkout is not None and checkout[0] == worktree
