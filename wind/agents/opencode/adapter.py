"""opencode, as an `Agent`."""

from typing import TYPE_CHECKING

from wind.agents.base import Agent, HookReader, Hooks, Turns
from wind.agents.opencode import live, login, reader, selection, settings
from wind.agents.runs import Run

NAME = "opencode"
HARNESS = "opencode"
TITLE = "opencode"
PROGRAM = "opencode"
HOW_TO_INSTALL = "npm install -g opencode-ai"
OLDEST_VERSION: tuple[int, ...] = (1, 19, 5)
KEY_VARIABLES: tuple[str, ...] = (
    *(name for names in login.PROVIDER_KEYS.values() for name in names),
    login.INLINE_LOGINS,
    "OPENCODE_CONFIG_CONTENT",  # A provider's key can be among its settings.
)
OWNS_TRANSCRIPT = False
ADVICE = ""

hooks: Hooks = settings
turns: Turns = live
earlier = selection.earlier
billing = login.billing
transcripts = selection.transcripts
select = selection.select
read = reader.read
attention = live.attention


def resume_arguments(conversation: str) -> list[str]:
    return ["--session", conversation]


def launch_arguments(arguments: list[str]) -> list[str]:
    return arguments


def environment_is_own(run: Run) -> bool:
    return True


if TYPE_CHECKING:  # The registry finds these by name, so mypy checks here that they fit.
    from wind.agents.opencode import adapter, hook

    _FITS: tuple[Agent, HookReader] = (adapter, hook)
