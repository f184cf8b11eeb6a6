"""Codex, as an `Agent`."""

from itertools import takewhile
from typing import TYPE_CHECKING

from wind.agents.base import Agent, HookReader, Hooks, Turns
from wind.agents.codex import archive, live, login, reader, rollouts, selection, settings

NAME = "codex"
HARNESS = "codex"
TITLE = "Codex"
PROGRAM = "codex"
HOW_TO_INSTALL = "npm install -g @openai/codex"
OLDEST_VERSION: tuple[int, ...] = (0, 177, 4)
KEY_VARIABLES: tuple[str, ...]  # From `__getattr__`: a provider names its own in config.toml.
OWNS_TRANSCRIPT = True
ADVICE = ""
_OWN_PROCESS = "--no-daemon"
_CHOOSE_A_SERVER = (_OWN_PROCESS, "--remote", "--cloud")

hooks: Hooks = settings
turns: Turns = live
earlier = archive.earlier
billing = login.billing
environment_is_own = login.environment_is_own
transcripts = rollouts.named_by
select = selection.select
read = reader.read
attention = live.attention


def resume_arguments(conversation: str) -> list[str]:
    return ["resume", conversation]


def launch_arguments(arguments: list[str]) -> list[str]:
    """Under the daemon, hooks get another terminal's environment, and the end comes late."""
    match arguments:
        case ["resume", conversation, "exec" | "e", *rest]:  # Else `exec` would be the prompt.
            arguments = ["exec", "resume", conversation, *rest]
    options = (word.partition("=")[0] for word in takewhile(lambda word: word != "--", arguments))
    if arguments[:1] == ["agents"] or any(option in _CHOOSE_A_SERVER for option in options):
        return arguments
    return [_OWN_PROCESS, *arguments]


if TYPE_CHECKING:  # The registry finds these by name, so mypy checks here that they fit.
    from wind.agents.codex import adapter, hook

    _FITS: tuple[Agent, HookReader] = (adapter, hook)
else:

    def __getattr__(name: str) -> tuple[str, ...]:
        if name != "KEY_VARIABLES":
            raise AttributeError(name)
        return login.key_variables()
