"""Variables that an agent's settings hand to wind's hooks, in place of the person's own."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import Struct

from wind.util import locations
from wind.util.errors import Harmless, WindError


class Variable(Struct):
    value: str
    source: Path | None  # The file that sets it; None for the shell.

    def problem(self, name: str, effect: str) -> WindError:
        if self.source is None:
            return WindError(f"{name} {effect}", hint=f"unset {name}")
        return WindError(f"{name} in {self.source} {effect}", hint="remove that setting")


def problems(variables: Mapping[str, Variable]) -> Iterator[WindError]:
    """Name those that stop capture, or that send it where this wind does not look."""
    if trace := variables.get("WIND_TRACE"):
        if locations.means_off(trace.value):
            yield trace.problem("WIND_TRACE", "turns capture off")
        else:
            said = f"WIND_TRACE in {trace.source} overrides a shell's WIND_TRACE=off"
            yield Harmless(said, hint="remove that setting")
    if (name := _home_variable(variables)) and _wind_home(variables) != _resolved(locations.home()):
        effect = f"sends traces to {_wind_home(variables)}, and this wind uses {locations.home()}"
        yield variables[name].problem(name, effect)


def _home_variable(variables: Mapping[str, Variable]) -> str | None:
    return next((name for name in ("WIND_HOME", "HOME") if name in variables), None)


def _wind_home(variables: Mapping[str, Variable]) -> str:
    environment = os.environ | {name: one.value for name, one in variables.items()}
    home = environment.get("WIND_HOME") or "~/.windstream"
    if home.startswith("~/") and "HOME" in environment:
        home = environment["HOME"] + home[1:]
    return _resolved(home)


def _resolved(path: str) -> str:
    return os.path.realpath(os.path.expanduser(path))
