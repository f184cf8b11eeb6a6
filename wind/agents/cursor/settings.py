"""wind's hooks and MCP server in Cursor's user settings."""

import uuid
from collections.abc import Iterator
from pathlib import Path

from wind.agents import hook_settings
from wind.agents.cursor.hook import KINDS
from wind.agents.protocols import Canary
from wind.model.records import Json
from wind.util.errors import Harmless, WindError

TIMEOUT_SECONDS = 10
_DOCUMENTED_EVENTS = (
    *KINDS,
    *("preToolUse", "subagentStart", "subagentStop", "preCompact", "afterAgentThought"),
    *("beforeShellExecution", "afterShellExecution", "beforeMCPExecution", "afterMCPExecution"),
    *("beforeReadFile", "afterFileEdit", "beforeTabFileRead", "afterTabFileEdit", "workspaceOpen"),
)


def config_dir() -> Path:
    return Path.home() / ".cursor"


def settings_path() -> Path:
    return config_dir() / "hooks.json"


def install() -> bool:
    return _set(_wanted())


def register_mcp(*, only_mend: bool) -> bool:
    # A user-level server does not start in the project, so Cursor is asked to name it.
    entry = {
        **hook_settings.mcp_server("cursor"),
        "env": {"CURSOR_PROJECT_DIR": "${workspaceFolder}"},
    }
    path = config_dir() / "mcp.json"
    return hook_settings.set_mcp_server(
        path, "mcpServers", entry, only_mend=only_mend, comments=True
    )


def remove() -> bool:
    removed = _set(None)
    path = config_dir() / "mcp.json"
    return hook_settings.set_mcp_server(path, "mcpServers", None, comments=True) or removed


def installed_command() -> str | None:
    handlers = hook_settings.events(_load(), settings_path()).get("stop", [])
    return next((str(one["command"]) for one in handlers if hook_settings.is_ours(one)), None)


def problems(worktree: Path | None) -> list[WindError]:
    settings = _load()
    if _with(settings, _wanted()) == settings:
        return list(_reasons_to_ignore(settings))
    state = "are out of date" if installed_command() else "are not installed"
    return [WindError(f"wind's hooks {state}", hint="run: wind setup --agent cursor")]


def _reasons_to_ignore(settings: Json) -> Iterator[WindError]:
    """Name each mistake for which Cursor drops the whole file, wind's hooks with it."""
    import difflib

    ignored = f"Cursor ignores all of {settings_path()}"
    if type(settings["version"]) not in (int, float) or settings["version"] < 1:
        yield WindError(f'{ignored} because of its "version"', hint="set it to 1")
    for event, handlers in hook_settings.events(settings, settings_path()).items():
        if not all(map(_has_action, handlers)):
            yield WindError(f'{ignored}: a "{event}" hook has no "command"', hint="mend that hook")
        if event in _DOCUMENTED_EVENTS:
            continue
        if meant := difflib.get_close_matches(event, _DOCUMENTED_EVENTS, n=1, cutoff=0.75):
            yield WindError(f'{ignored} because of "{event}"', hint=f'did you mean "{meant[0]}"?')
        else:  # It may be newer than this list.
            yield Harmless(f'{ignored} unless it knows "{event}"', hint="check that event's name")


def _has_action(handler: object) -> bool:
    return isinstance(handler, dict) and bool(handler.get("command") or handler.get("prompt"))


def canary(worktree: Path, scratch: Path, text: str) -> Canary:
    common = {"conversation_id": str(uuid.uuid4()), "generation_id": "1"}
    return Canary(
        {"CURSOR_PROJECT_DIR": str(worktree)},
        [
            {**common, "hook_event_name": "beforeSubmitPrompt", "prompt": text},
            {**common, "hook_event_name": "sessionEnd", "reason": "completed"},
        ],
    )


def _load() -> Json:
    return hook_settings.load(settings_path(), comments=True)


def _wanted() -> Json:
    return {"command": hook_settings.command("cursor"), "timeout": TIMEOUT_SECONDS}


def _set(handler: Json | None) -> bool:
    before = _load()
    after = _with(before, handler)
    if after != before:
        hook_settings.save(settings_path(), after, comments=True)
    return after != before


def _with(settings: Json, handler: Json | None) -> Json:
    """Return a copy in which each of wind's events has just that handler of wind's, or none."""
    before = hook_settings.events(settings, settings_path())
    hooks = dict(before)
    for event in [*before, *KINDS]:
        wanted = [handler] if handler and event in KINDS else []
        handlers = hooks.get(event, [])
        if list(filter(hook_settings.is_ours, handlers)) != wanted:
            hooks[event] = [one for one in handlers if not hook_settings.is_ours(one)] + wanted
            if not hooks[event]:
                del hooks[event]
    return (
        settings if hooks == before and not handler else {"version": 1, **settings, "hooks": hooks}
    )
