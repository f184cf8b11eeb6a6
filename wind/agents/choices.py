"""Which agents the person wants captured. wind edits and checks the settings of no other."""

from contextlib import suppress
from pathlib import Path

from msgspec import Struct, field

from wind.agents import registry
from wind.agents.base import Agent
from wind.util import formats, locations, paths
from wind.util.errors import WindError


class _File(Struct):
    version: int = 1
    wanted: dict[str, bool] = field(default_factory=dict)  # By agent; absent until they say.


def answers() -> dict[str, bool]:
    hint = "delete it, then run: wind setup"
    return (formats.read_json(_path(), _File, hint=hint) or _File()).wanted


def record(agent: Agent, *, wanted: bool) -> None:
    earlier = answers()
    if earlier.get(agent.name) != wanted:
        with suppress(OSError):  # A full disk must not stop `wind up`; the hooks show the choice.
            formats.write_json(_path(), _File(wanted=earlier | {agent.name: wanted}))


def chosen() -> list[Agent]:
    """List the agents that have wind's hooks, or that were given them and have lost them."""
    wanted = answers()
    return [agent for agent in registry.every() if wanted.get(agent.name) or is_hooked(agent)]


def is_hooked(agent: Agent) -> bool:
    with suppress(WindError, OSError):
        return agent.settings.installed_command() is not None
    with suppress(OSError):  # Settings that are broken can hold wind's hooks too.
        return locations.OWN_PROGRAM.encode() in agent.settings.settings_path().read_bytes()
    return False


def setup_command(agent: Agent) -> str:
    return f"wind setup --agent {agent.name}"


def _path() -> Path:
    return paths.home() / "agents.json"
