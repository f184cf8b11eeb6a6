"""Claude Code, as an `Agent`."""

from typing import TYPE_CHECKING

from wind.agents.base import Agent
from wind.agents.claude import archive, live, login, reader, selection, settings, writer

if TYPE_CHECKING:  # Hooks find that module by its name, so mypy checks here that it fits.
    from wind.agents.claude import hook
    from wind.agents.protocols import HookReader

    _FITS: HookReader = hook

_KEY_VARIABLES = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
)


def _arguments(arguments: list[str], resume: str | None) -> list[str]:
    return ["--resume", resume, *arguments] if resume else arguments


AGENT = Agent(
    name="claude",
    harness="claude-code",
    title="Claude Code",
    program="claude",
    how_to_install="npm install -g @anthropic-ai/claude-code",
    oldest_version=(2, 1, 196),
    settings=settings,
    live=live,
    arguments=_arguments,
    key_variables=lambda: _KEY_VARIABLES,
    billing=login.billing,
    transcripts=selection.transcripts,
    select=selection.select,
    select_grown=selection.select_grown,
    importable=archive.importable,
    read=reader.read,
    lines=reader.FORMAT,
    write=writer.write,
)
