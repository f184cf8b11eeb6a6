"""Codex, as an `Agent`."""

from itertools import takewhile
from typing import TYPE_CHECKING

from wind.agents.base import Agent
from wind.agents.codex import (
    archive,
    live,
    login,
    reader,
    rollouts,
    selection,
    settings,
    writer,
)
from wind.agents.codex.line_format import FORMAT

if TYPE_CHECKING:  # Hooks find that module by its name, so mypy checks here that it fits.
    from wind.agents.codex import hook
    from wind.agents.protocols import HookReader

    _FITS: HookReader = hook

_OWN_PROCESS = "--no-daemon"
_CHOOSE_A_SERVER = (_OWN_PROCESS, "--remote", "--cloud")


def _arguments(arguments: list[str], resume: str | None) -> list[str]:
    """Build Codex's arguments, with `--no-daemon` unless they choose a server.

    Under the daemon, hooks get another terminal's environment, and the end hook comes late.
    """
    if resume and arguments[:1] in (["exec"], ["e"]):  # Else `exec` would be the prompt.
        arguments = ["exec", "resume", resume, *arguments[1:]]
    elif resume:
        arguments = ["resume", resume, *arguments]
    options = (word.partition("=")[0] for word in takewhile(lambda word: word != "--", arguments))
    if arguments[:1] == ["agents"] or any(option in _CHOOSE_A_SERVER for option in options):
        return arguments
    return [_OWN_PROCESS, *arguments]


AGENT = Agent(
    name="codex",
    harness="codex",
    title="Codex",
    program="codex",
    how_to_install="npm install -g @openai/codex",
    oldest_version=(0, 177, 4),
    settings=settings,
    live=live,
    arguments=_arguments,
    key_variables=login.key_variables,
    billing=login.billing,
    environment_is_own=login.environment_is_own,
    transcripts=rollouts.named_by,
    select=selection.select,
    select_grown=selection.select_grown,
    importable=archive.importable,
    read=reader.read,
    lines=FORMAT,
    write=writer.write,
)
