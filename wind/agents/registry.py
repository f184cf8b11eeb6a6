"""The agents that wind knows."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from wind.agents.claude import hook as claude_hook
from wind.errors import WindError

if TYPE_CHECKING:
    from wind.agents.base import Agent, HookReader

DEFAULT = "claude"


def _claude() -> "Agent":
    from wind.agents.claude import adapter

    return adapter


# Adapters are slow to import, so each waits until it is asked for.
_ADAPTERS: dict[str, Callable[[], "Agent"]] = {"claude": _claude}
HOOK_READERS: dict[str, "HookReader"] = {"claude": claude_hook}
NAMES = tuple(_ADAPTERS)


def get(name: str) -> "Agent":
    if name not in _ADAPTERS:
        raise WindError(f"unknown agent: {name}", hint=f"use one of: {', '.join(NAMES)}")
    return _ADAPTERS[name]()


def every() -> list["Agent"]:
    return [get(name) for name in NAMES]


def present() -> list["Agent"]:
    """Those that are installed, or have been used, here; failing that, the default."""
    import shutil

    found = [
        a for a in every() if shutil.which(a.PROGRAM) or a.hooks.settings_path().parent.is_dir()
    ]
    return found or [get(DEFAULT)]


def for_harness(harness: str) -> "Agent | None":
    return next((agent for agent in every() if harness == agent.HARNESS), None)
