"""Cursor, as an `Agent`."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from wind.agents.base import Agent
from wind.agents.cursor import archive, live, reader, selection, settings, sources
from wind.agents.runs import Run
from wind.model.records import Billing

if TYPE_CHECKING:  # Hooks find that module by its name, so mypy checks here that it fits.
    from wind.agents.cursor import hook
    from wind.agents.protocols import HookReader

    _FITS: HookReader = hook

_KEY_VARIABLES = ("CURSOR_API_KEY",)


def _arguments(arguments: list[str], resume: str | None) -> list[str]:
    return ["--resume", resume, *arguments] if resume else arguments


def _billing(runs: Sequence[Run]) -> Billing:
    """Build billing context without the plan, which is stored beside the access token."""
    first = next(sources.lines_of(runs[0].journal), b"")
    email = sources.record(first).get("entry", {}).get("user_email")
    return Billing(
        "unknown",
        account_email=email if isinstance(email, str) else None,
        api_key_present=bool(os.environ.get("CURSOR_API_KEY")),
    )


AGENT = Agent(
    name="cursor",
    harness="cursor",
    title="Cursor",
    program="cursor-agent",
    how_to_install="curl https://cursor.com/install -fsS | bash",
    settings=settings,
    live=live,
    arguments=_arguments,
    key_variables=lambda: _KEY_VARIABLES,
    billing=_billing,
    caveat="built from Cursor's documentation, and not verified against the real program",
    transcripts=selection.transcripts,
    select=selection.select,
    importable=archive.importable,
    read=reader.read,
    lines=reader.FORMAT,
)
