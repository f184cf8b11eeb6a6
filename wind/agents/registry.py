"""The agents that wind knows."""

from collections.abc import Callable

from wind.agents.base import Agent, HookReader
from wind.errors import WindError

DEFAULT = "claude"


def _claude() -> tuple[Agent, HookReader]:
    from wind.agents.claude import adapter, hook

    return adapter, hook


# Imported on demand. The hook finds its reader by name; it is listed here for mypy to check.
_PACKAGES: dict[str, Callable[[], tuple[Agent, HookReader]]] = {"claude": _claude}
NAMES = tuple(_PACKAGES)


def get(name: str) -> Agent:
    if name not in _PACKAGES:
        raise WindError(f"unknown agent: {name}", hint=f"use one of: {', '.join(NAMES)}")
    return _PACKAGES[name]()[0]


def every() -> list[Agent]:
    return [get(name) for name in NAMES]


def present() -> list[Agent]:
    """Those that are installed, or have been used, here; failing that, the default."""
    import shutil

    found = [
        a for a in every() if shutil.which(a.PROGRAM) or a.hooks.settings_path().parent.is_dir()
    ]
    return found or [get(DEFAULT)]


def for_harness(harness: str) -> Agent | None:
    return next((agent for agent in every() if harness == agent.HARNESS), None)
