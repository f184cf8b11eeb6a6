"""wind's plugin in opencode's user folder, and the MCP servers that its settings name."""

import json
import os
import re
import shlex
from contextlib import closing
from functools import partial
from pathlib import Path

from wind.agents.protocols import Canary
from wind.util import files, formats, locations, log, paths
from wind.util.errors import Harmless, WindError

_MARK = "// wind's plugin for opencode."
_COMMAND = re.compile(r"^const COMMAND = (\[.*\]);$", re.M)
_SETUP = "run: wind setup --agent opencode"


_NAMES = ("opencode.json", "opencode.jsonc")
_STRING = r'("(?:[^"\\]|\\.)*")'


def config_dir() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "opencode")


def settings_path() -> Path:
    return config_dir() / "plugins" / "wind.js"


def install() -> bool:
    present, wanted = formats.read_text(settings_path()), _wanted()
    if present and _MARK not in present:
        raise WindError(f"{settings_path()} is not wind's plugin", hint=f"rename it, then {_SETUP}")
    if present != wanted:
        # Dotfile managers make it a link, which must survive.
        files.write(Path(os.path.realpath(settings_path())), wanted.encode())
    return present != wanted


def register_mcp(*, only_mend: bool) -> bool:
    """Register nothing: opencode's MCP calls name no conversation or turn.

    Its shell has no sandbox, so the command works there.
    """
    return False


def remove() -> bool:
    if _installed() is None:
        return False
    settings_path().unlink()
    return True


def installed_command() -> str | None:
    found = _COMMAND.search(_installed() or "")
    try:
        return f"{shlex.join(json.loads(found[1]))} $PPID" if found else None
    except (ValueError, TypeError):
        return None


def problems(worktree: Path | None) -> list[WindError]:
    found: list[WindError] = []
    if (present := _installed()) != _wanted():
        state = "is out of date" if present else "is not installed"
        found.append(WindError(f"wind's plugin {state}", hint=_SETUP))
    if os.environ.get("OPENCODE_PURE", "").lower() in ("1", "true"):
        found.append(WindError("OPENCODE_PURE turns plugins off", hint="unset OPENCODE_PURE"))
    # Faking that install would end the wait, and break every plugin that does need the package.
    if present and not (config_dir() / "node_modules").exists():
        found.append(
            Harmless(
                f"opencode has yet to install its npm package in {config_dir()}, and with any"
                " plugin there it waits for that as it starts: offline, for a minute or more",
                hint="start opencode once while online",
            )
        )
    return found


def canary(worktree: Path, scratch: Path, text: str) -> Canary:
    import sqlite3

    path, session, message = scratch / "canary.db", "ses_canary", "msg_canary"
    with closing(sqlite3.connect(path)) as made, made:
        made.execute("CREATE TABLE session AS SELECT ? id, NULL parent_id", [session])
        made.execute(
            "CREATE TABLE message AS SELECT ? id, ? session_id, 0 time_created, ? data",
            [message, session, json.dumps({"role": "user"})],
        )
        made.execute(
            "CREATE TABLE part AS SELECT 'prt_canary' id, ? message_id, ? data",
            [message, json.dumps({"type": "text", "text": text})],
        )
    common = {"cwd": str(worktree), "sessionID": session, "messageID": message}
    payloads = [{**common, "hook": hook} for hook in ("start", "prompt", "dispose")]
    return Canary({"OPENCODE_DB": str(path)}, payloads)


def _installed() -> str | None:
    text = formats.read_text(settings_path())
    return text if text and _MARK in text else None


def _wanted() -> str:
    line = f"const COMMAND = {json.dumps(locations.own_command('hook', 'opencode'))};"
    return _COMMAND.sub(lambda _: line, paths.template("opencode-plugin.js").read_text("utf-8"))


def mcp_servers(directory: str | None) -> set[str]:
    folders = [config_dir()]
    if directory and (checkout := locations.checkout(directory)):
        for place in {Path(directory), Path(checkout[0])}:
            folders += [place, place / ".opencode"]
    reads = [partial(_named_in, folder / name) for folder in folders for name in _NAMES]
    return {name for read in reads for name in log.best_effort("opencode's settings", read) or ()}


def _named_in(path: Path) -> list[str]:
    """List the MCP servers in a settings file: names only, since the values hold secrets."""
    text = formats.read_text(path) or "{}"
    for not_json in (r"//[^\n]*|/\*.*?\*/", r",(?=\s*[}\]])"):  # Comments, then trailing commas.
        text = re.sub(f"{_STRING}|{not_json}", r"\1", text, flags=re.S)
    return list(json.loads(text).get("mcp", {}).keys())
