"""wind's hooks in Claude Code's user settings."""

import json
import os
import uuid
from copy import deepcopy
from pathlib import Path

from wind.agents import hook_settings
from wind.agents.base import Canary
from wind.agents.claude.hook import KINDS
from wind.errors import WindError
from wind.records import Json

TIMEOUT_SECONDS = 10
# Only these payloads have an MCP server's configured name. Ordinary tool calls run no hook.
MCP_TOOLS = "mcp__.*"
MANAGED_SETTINGS = (
    Path("/etc/claude-code/managed-settings.json"),
    Path("/Library/Application Support/ClaudeCode/managed-settings.json"),
)


def config_dir() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def settings_path() -> Path:
    return config_dir() / "settings.json"


def install() -> bool:
    return _set(_wanted())


def remove() -> bool:
    return _set({})


def installed_command() -> str | None:
    for group in _hooks(hook_settings.load(settings_path())).get("SessionEnd", []):
        for handler in _ours(group):
            return str(handler["command"])
    return None


def problems(worktree: Path | None) -> list[WindError]:
    found = []
    settings = hook_settings.load(settings_path())
    if _with(settings, _wanted()) != settings:
        state = "are out of date" if installed_command() else "are not installed"
        found.append(WindError(f"wind's hooks {state}", hint="run: wind setup --agent claude"))
    names = ("settings.json", "settings.local.json")
    project = [worktree / ".claude" / name for name in names] if worktree else []
    silenced_by = None
    for path in [settings_path(), *project, *MANAGED_SETTINGS]:  # The later file wins.
        try:
            other = hook_settings.load(path)
        except (WindError, OSError):
            continue  # Claude Code ignores a file that it cannot read.
        if "disableAllHooks" in other:
            silenced_by = (path, "disableAllHooks") if other["disableAllHooks"] else None
        if path in MANAGED_SETTINGS and other.get("allowManagedHooksOnly"):
            silenced_by = (path, "allowManagedHooksOnly")
    if silenced_by:
        path, key = silenced_by
        found.append(WindError(f"{key} in {path} turns hooks off", hint="remove that setting"))
    return found


def canary(worktree: Path, scratch: Path, text: str) -> Canary:
    conversation = str(uuid.uuid4())
    transcript = scratch / f"{conversation}.jsonl"
    prompt = {"type": "user", "promptSource": "sdk", "message": {"role": "user", "content": text}}
    transcript.write_text(json.dumps(prompt) + "\n")
    common = {"session_id": conversation, "transcript_path": str(transcript), "cwd": str(worktree)}
    return Canary(
        {"CLAUDE_PROJECT_DIR": str(worktree)},
        [
            {**common, "hook_event_name": "SessionStart", "source": "startup"},
            {**common, "hook_event_name": "SessionEnd", "reason": "other"},
        ],
    )


def _wanted() -> dict[str, Json]:
    command = hook_settings.command("claude")
    group = {"hooks": [{"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}]}
    return {
        event: {"matcher": MCP_TOOLS, **group} if kind == "tool" else group
        for event, kind in KINDS.items()
    }


def _set(wanted: dict[str, Json]) -> bool:
    before = hook_settings.load(settings_path())
    after = _with(before, wanted)
    if after != before:
        hook_settings.save(settings_path(), after)
    return after != before


def _with(settings: Json, wanted: dict[str, Json]) -> Json:
    """A copy in which wind's groups are exactly `wanted`."""
    settings = deepcopy(settings)
    hooks = _hooks(settings)
    had_hooks = bool(hooks)
    for event in [*hooks, *(event for event in wanted if event not in hooks)]:
        groups = hooks.get(event, [])
        ours = [group for group in groups if _ours(group)]
        if ours == ([wanted[event]] if event in wanted else []):
            continue
        for group in ours:
            group["hooks"] = [one for one in group["hooks"] if not hook_settings.is_ours(one)]
        emptied = {id(group) for group in ours if not group["hooks"]}
        hooks[event] = [group for group in groups if id(group) not in emptied]
        if event in wanted:
            hooks[event].append(wanted[event])
        elif not hooks[event]:
            del hooks[event]
    if hooks:
        settings["hooks"] = hooks
    elif had_hooks:
        del settings["hooks"]
    return settings


def _hooks(settings: Json) -> Json:
    hooks = settings.get("hooks") or {}
    if not isinstance(hooks, dict) or not all(isinstance(one, list) for one in hooks.values()):
        raise WindError(
            f'"hooks" in {settings_path()} does not map each event to a list',
            hint="mend it, then run: wind setup",
        )
    return hooks


def _ours(group: object) -> list[Json]:
    handlers = group.get("hooks") if isinstance(group, dict) else None
    return list(filter(hook_settings.is_ours, handlers)) if isinstance(handlers, list) else []
