"""opencode, as an `Agent`."""

from typing import TYPE_CHECKING

from wind.agents.base import Agent
from wind.agents.opencode import archive, live, login, reader, selection, settings, writer

if TYPE_CHECKING:  # Hooks find that module by its name, so mypy checks here that it fits.
    from wind.agents.opencode import hook
    from wind.agents.protocols import HookReader

    _FITS: HookReader = hook

_KEY_VARIABLES = (
    *(name for names in login.PROVIDER_KEYS.values() for name in names),
    login.INLINE_LOGINS,
    "OPENCODE_CONFIG_CONTENT",  # A provider's key can be among its settings.
)


def _arguments(arguments: list[str], resume: str | None) -> list[str]:
    return ["--session", resume, *arguments] if resume else arguments


AGENT = Agent(
    name="opencode",
    harness="opencode",
    title="opencode",
    program="opencode",
    how_to_install="npm install -g opencode-ai",
    oldest_version=(1, 19, 5),
    settings=settings,
    live=live,
    arguments=_arguments,
    key_variables=lambda: _KEY_VARIABLES,
    billing=login.billing,
    shares_transcript=True,
    transcripts=selection.transcripts,
    select=selection.select,
    importable=archive.importable,
    read=reader.read,
    lines=reader.FORMAT,
    write=writer.write,
)
