"""Claude Code, as an `Agent`."""

from typing import TYPE_CHECKING

from wind.agents.base import Agent, HookReader, Hooks, Turns
from wind.agents.claude import archive, history, live, login, reader, selection, settings
from wind.agents.runs import Run

NAME = "claude"
HARNESS = "claude-code"
TITLE = "Claude Code"
PROGRAM = "claude"
HOW_TO_INSTALL = "npm install -g @anthropic-ai/claude-code"
OLDEST_VERSION: tuple[int, ...] = (2, 1, 196)
KEY_VARIABLES: tuple[str, ...] = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
)
OWNS_TRANSCRIPT = True
ADVICE = ""

hooks: Hooks = settings
turns: Turns = live
earlier = archive.earlier
billing = login.billing
transcripts = history.transcripts
select = selection.select
read = reader.read
attention = live.attention


def resume_arguments(conversation: str) -> list[str]:
    return ["--resume", conversation]


def launch_arguments(arguments: list[str]) -> list[str]:
    return arguments


def environment_is_own(run: Run) -> bool:
    return True


if TYPE_CHECKING:  # The registry finds these by name, so mypy checks here that they fit.
    from wind.agents.claude import adapter, hook

    _FITS: tuple[Agent, HookReader] = (adapter, hook)
