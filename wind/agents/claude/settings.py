"""wind's hooks in Claude Code's user settings."""

import json
import uuid
from copy import deepcopy
from pathlib import Path

from wind.agents import hook_settings
from wind.agents.base import Canary
from wind.agents.claude import layers, login
from wind.agents.claude.hook import KINDS, MCP_SEARCH
from wind.model import config
from wind.model.records import Json
from wind.util.errors import Harmless, WindError

TIMEOUT_SECONDS = 10
# Only these payloads have an MCP server's configured name. Ordinary tool calls run no hook.
MCP_TOOLS = "mcp__.*"

config_dir = layers.config_dir
settings_path = layers.user_path


def sources(worktree: Path | None) -> list[Path]:
    return [path for _, path in layers.sources(worktree)]


def install() -> bool:
    return _set(_wanted(config.load().miner.is_on))


def register_mcp(*, only_mend: bool) -> bool:
    entry = {"type": "stdio", **hook_settings.mcp_server("claude")}
    return hook_settings.set_mcp_server(
        login.state_path(), "mcpServers", entry, only_mend=only_mend
    )


def remove() -> bool:
    removed = _set({})
    return hook_settings.set_mcp_server(login.state_path(), "mcpServers", None) or removed


def installed_command() -> str | None:
    for group in _hooks(hook_settings.load(settings_path())).get("SessionEnd", []):
        for handler in _ours(group):
            return str(handler["command"])
    return None


def problems(worktree: Path | None) -> list[WindError]:
    return [*_outdated(), *layers.problems(worktree)]


def _outdated() -> list[WindError]:
    settings = hook_settings.load(settings_path())
    hint, turn_end = "run: wind setup --agent claude", config.load().miner.is_on
    if _with(settings, _wanted(turn_end)) == settings:
        return []
    # These still capture: hooks for the other state of turn_end, and the earlier command.
    commands = hook_settings.command("claude"), hook_settings.ungrouped_command("claude")
    working = (_wanted(state, command) for state in (True, False) for command in commands)
    if any(_with(settings, wanted) == settings for wanted in working):
        state = "on" if turn_end else "off"
        said = f"the hooks are not yet updated for this wind, with turn_end being {state}"
        return [Harmless(said, hint=hint)]
    state = "are out of date" if installed_command() else "are not installed"
    return [WindError(f"wind's hooks {state}", hint=hint)]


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


def _wanted(turn_end: bool, command: str = "") -> dict[str, Json]:
    command = command or hook_settings.command("claude")
    group = {"hooks": [{"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}]}
    wanted = {event: group for event, kind in KINDS.items() if kind not in ("call", "tool")}
    after_tools = [event for event, kind in KINDS.items() if kind == "tool"]
    if not turn_end:
        return wanted | {event: {"matcher": MCP_TOOLS, **group} for event in after_tools}
    # The turn record needs every tool's true duration, and the ids of a call that may search.
    searching = {"PreToolUse": {"matcher": f"Bash|{MCP_SEARCH}", **group}}
    return wanted | searching | dict.fromkeys(after_tools, group)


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
    return hook_settings.events(settings, settings_path())


def _ours(group: object) -> list[Json]:
    handlers = group.get("hooks") if isinstance(group, dict) else None
    return list(filter(hook_settings.is_ours, handlers)) if isinstance(handlers, list) else []
