"""The agents that wind knows: each package beside this file is one."""

import importlib
from typing import TYPE_CHECKING, cast

from wind.model import config
from wind.util.errors import WindError

if TYPE_CHECKING:
    from wind.agents.base import Agent
    from wind.agents.identity import LineFormat
    from wind.agents.protocols import HookReader

NAMES = config.AGENTS
# Raise it when a stored transcript would now be read or indexed differently, or an agent is added.
# Every store then reads its traces again.
READER_VERSION = 10


def get(name: str) -> "Agent":
    if name not in NAMES:
        raise WindError(f"unknown agent: {name}", hint=f"use one of: {', '.join(NAMES)}")
    return cast("Agent", importlib.import_module(f"wind.agents.{name}.adapter").AGENT)


def hook_reader(name: str) -> "HookReader":
    """Import an agent's hook module, which is much quicker than importing its adapter."""
    return cast("HookReader", importlib.import_module(f"wind.agents.{name}.hook"))


def every() -> list["Agent"]:
    return [get(name) for name in NAMES]


def present() -> list["Agent"]:
    """List the agents that are installed, or have been used, here."""
    import shutil

    return [a for a in every() if shutil.which(a.program) or a.settings.config_dir().is_dir()]


def for_harness(harness: str) -> "Agent | None":
    return next((agent for agent in map(get, NAMES) if harness == agent.harness), None)


def line_format(harness: str) -> "LineFormat":
    from wind.agents.identity import LineFormat

    return agent.lines if (agent := for_harness(harness)) else LineFormat()
