"""Cursor, as an `Agent`."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from wind.agents.base import Agent, HookReader, Hooks, Turns
from wind.agents.cursor import live, reader, selection, settings, sources
from wind.agents.runs import Run
from wind.model.records import Billing

NAME = "cursor"
HARNESS = "cursor"
TITLE = "Cursor"
PROGRAM = "cursor-agent"
HOW_TO_INSTALL = "curl https://cursor.com/install -fsS | bash"
OLDEST_VERSION: tuple[int, ...] = ()
KEY_VARIABLES: tuple[str, ...] = ("CURSOR_API_KEY",)
OWNS_TRANSCRIPT = True
ADVICE = "built from Cursor's documentation, and not verified against the real program"

hooks: Hooks = settings
turns: Turns = live
transcripts = selection.transcripts
select = selection.select
earlier = selection.earlier
read = reader.read
attention = live.attention


def billing(runs: Sequence[Run]) -> Billing:
    """Its plan is kept beside its access token, so that stays unread."""
    first = next(sources.lines_of(runs[0].journal), b"")
    email = sources.record(first).get("entry", {}).get("user_email")
    return Billing(
        "unknown",
        account_email=email if isinstance(email, str) else None,
        api_key_present=bool(os.environ.get("CURSOR_API_KEY")),
    )


def resume_arguments(conversation: str) -> list[str]:
    return ["--resume", conversation]


def launch_arguments(arguments: list[str]) -> list[str]:
    return arguments


def environment_is_own(run: Run) -> bool:
    return True


if TYPE_CHECKING:  # The registry finds these by name, so mypy checks here that they fit.
    from wind.agents.cursor import adapter, hook

    _FITS: tuple[Agent, HookReader] = (adapter, hook)
