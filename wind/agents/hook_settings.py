"""Edits an agent's JSON settings, keeping all that is not wind's, and checks their `env`."""

import json
import os
import shlex
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import Struct

from wind.model.records import Json
from wind.util import files, formats, jsonc, locations
from wind.util.errors import Harmless, WindError


def command(agent: str) -> str:
    """Build the hook's command for `sh`. It is silent and exits 0 even where wind was deleted.

    Cursor appends the payload as a here-document, to Claude Code's hooks too. Without the braces,
    `true` would get it.
    """
    return f"{{ {ungrouped_command(agent)}; }}"


def ungrouped_command(agent: str) -> str:
    """Build the command for an agent that pipes the payload. Codex trusts this exact text."""
    return f"{shlex.join(locations.own_command('hook', agent))} $PPID 2>/dev/null || true"


def is_ours(handler: object) -> bool:
    """Tell whether a hook is wind's, by its command alone: agents drop unknown keys on saving."""
    text = handler.get("command") if isinstance(handler, dict) else None
    return isinstance(text, str) and f"{locations.OWN_PROGRAM}' hook " in text


def mcp_server(agent: str) -> Json:
    program, *arguments = locations.own_command("mcp", "--agent", agent)
    return {"command": program, "args": arguments}


def set_mcp_server(
    path: Path, key: str, entry: Json | None, *, only_mend: bool = False, comments: bool = False
) -> bool:
    """Set or remove the server named `wind` under `key`. Someone else's of that name is left."""
    settings = load(path, comments=comments)
    servers = settings.get(key) or {}
    if not isinstance(servers, dict):
        raise WindError(f'"{key}" in {path} is not an object', hint="mend it, then run: wind setup")
    present = servers.get("wind")
    if (present is None and only_mend) or (present and locations.OWN_PROGRAM not in str(present)):
        return False
    wanted = entry and {**(present or {}), **entry}  # The person may have added an `env`.
    if wanted == present:
        return False
    others = {name: server for name, server in servers.items() if name != "wind"}
    settings[key] = others | {"wind": wanted} if wanted else others
    if not settings[key]:
        del settings[key]
    save(path, settings, comments=comments)
    return True


def load(path: Path, *, comments: bool = False) -> Json:
    """Read a JSON settings file. `comments` says whether the agent allows them in it."""
    text = formats.read_text(path) or ""
    text = jsonc.without_comments(text) if comments else text
    try:
        settings = json.loads(text) if text.strip() else {}
    except json.JSONDecodeError as error:
        banned = "trailing commas" if comments else "comments or trailing commas"
        raise WindError(
            f"{path} is not valid JSON, at line {error.lineno}: {error.msg}",
            hint=f"mend it (it may have no {banned}), then run: wind setup",
        ) from None
    if not isinstance(settings, dict):
        raise WindError(f"{path} does not hold a JSON object", hint="mend it, then run: wind setup")
    return settings


def events(settings: Json, path: Path) -> Json:
    hooks = settings.get("hooks") or {}
    if not isinstance(hooks, dict) or not all(isinstance(one, list) for one in hooks.values()):
        raise WindError(
            f'"hooks" in {path} does not map each event to a list',
            hint="mend it, then run: wind setup",
        )
    return hooks


def save(path: Path, settings: Json, *, comments: bool = False) -> None:
    if comments and jsonc.comments(text := formats.read_text(path) or ""):
        save_text(path, jsonc.with_value(text, settings))
    else:
        save_text(path, json.dumps(settings, indent=2, ensure_ascii=False) + "\n")


def save_text(path: Path, text: str) -> None:
    target = Path(os.path.realpath(path))  # Dotfile managers make it a link, which must survive.
    mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else 0o600
    files.write(target, text.encode(errors="backslashreplace"), mode=mode)


class Variable(Struct):
    value: str
    source: Path | None  # The file that sets it; None for the shell.

    def problem(self, name: str, effect: str) -> WindError:
        if self.source is None:
            return WindError(f"{name} {effect}", hint=f"unset {name}")
        return WindError(f"{name} in {self.source} {effect}", hint="remove that setting")


def variable_problems(variables: Mapping[str, Variable]) -> Iterator[WindError]:
    """Report the variables that stop capture, or that send it where this wind does not look."""
    if trace := variables.get("WIND_TRACE"):
        if locations.means_off(trace.value):
            yield trace.problem("WIND_TRACE", "turns capture off")
        else:
            message = f"WIND_TRACE in {trace.source} overrides a shell's WIND_TRACE=off"
            yield Harmless(message, hint="remove that setting")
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
