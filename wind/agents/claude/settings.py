"""wind's hooks in Claude Code's settings, and the layers of settings that can stop them."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from wind.agents import hook_settings
from wind.agents.claude import login
from wind.agents.claude.hook import KINDS, MCP_SEARCH, REQUESTS, WAITING_NOTIFICATIONS
from wind.agents.hook_settings import Variable
from wind.agents.protocols import Canary
from wind.model import config
from wind.model.manifest import Checkout
from wind.model.records import Json
from wind.util import locations
from wind.util.errors import Harmless, WindError

MANAGED_FOLDERS = (Path("/etc/claude-code"), Path("/Library/Application Support/ClaudeCode"))
MANAGED_PREFERENCES = Path("/Library/Managed Preferences")

_STOPPING_VARIABLES = {
    "CLAUDE_CODE_SIMPLE": "turns hooks off",
    "CLAUDE_CODE_SAFE_MODE": "turns hooks off",
    "CLAUDE_CODE_RESTRICTED": "turns hooks off",
    "CLAUDE_CODE_SKIP_PROMPT_HISTORY": "keeps Claude Code from writing transcripts",
}
_NOT_FROM_SETTINGS = {"CLAUDE_CODE_RESTRICTED"}
_NOT_FROM_PROJECTS = {*_NOT_FROM_SETTINGS, "CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE", "HOME"}
# With one of these, Claude Code does not use the settings of its organization's server.
_OTHER_PROVIDERS = (
    *("ANTHROPIC_BASE_URL", "CLAUDE_CODE_USE_BEDROCK"),
    *("CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"),
)

Scope = Literal["user", "project", "local", "managed"]


TIMEOUT_SECONDS = 10
# Only these payloads have an MCP server's configured name. Ordinary tool calls run no hook.
MCP_TOOLS = "mcp__.*"


class Layer(Struct):
    scope: Scope
    path: Path
    settings: Json


class _Permissions(Struct, rename="camel"):
    allow: list[Any] = field(default_factory=list)
    ask: list[Any] = field(default_factory=list)
    deny: list[Any] = field(default_factory=list)
    additional_directories: list[str] = field(default_factory=list)


class _Common(Struct, rename="camel"):
    """The keys that people most often type by hand. One wrong type voids the whole file."""

    model: str = ""
    api_key_helper: str = ""
    cleanup_period_days: Annotated[float, Meta(gt=0, multiple_of=1)] = 30
    disable_all_hooks: bool = False
    include_co_authored_by: bool = True
    always_thinking_enabled: bool = True
    env: Json = field(default_factory=dict)
    enabled_plugins: Json = field(default_factory=dict)
    status_line: Json = field(default_factory=dict)
    permissions: _Permissions = field(default_factory=_Permissions)


def config_dir() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def settings_path() -> Path:
    return config_dir() / "settings.json"


def _scoped_sources(worktree: Path | None) -> list[tuple[Scope, Path]]:
    """List the settings files that apply there. The later wins."""
    found: list[tuple[Scope, Path]] = [("user", settings_path())]
    if worktree:
        found.append(("project", worktree / ".claude/settings.json"))
        roots = dict.fromkeys([worktree, _main_checkout(worktree)])
        found += [("local", root / ".claude/settings.local.json") for root in roots]
    return found + [("managed", path) for path in _managed_paths()]


def _layer_problems(worktree: Path | None) -> Iterator[WindError]:
    if mistake := _mistake(hook_settings.load(settings_path())):
        problem = f"Claude Code ignores all of {settings_path()}, hooks included: {mistake}"
        yield WindError(problem, hint="mend that value; `claude doctor` lists any others")
    layers = list(_layers(worktree))
    if lock := _disabled_by(layers) or _restricted_by(layers):
        key, layer = lock
        hint = "ask whoever manages it" if layer.scope == "managed" else "remove that setting"
        yield WindError(f"{key} in {layer.path} turns hooks off", hint=hint)
    from_settings = _variables(layers)
    yield from hook_settings.variable_problems(from_settings)
    for name, effect in _STOPPING_VARIABLES.items():
        variable = from_settings.get(name) or Variable(os.environ.get(name, ""), None)
        if variable.value.strip().lower() in ("1", "true", "yes", "on"):
            yield variable.problem(name, effect)


def _main_checkout(worktree: Path) -> Path:
    checkout = Checkout.find(worktree)
    return (
        checkout.common_dir.parent if checkout and checkout.common_dir.name == ".git" else worktree
    )


def _managed_paths() -> Iterator[Path]:
    for folder in MANAGED_FOLDERS:
        yield folder / "managed-settings.json"
        yield from sorted(folder.glob("managed-settings.d/[!.]*.json"))
    for folder in (MANAGED_PREFERENCES, MANAGED_PREFERENCES / os.environ.get("USER", "")):
        yield from folder.glob("com.anthropic.claudecode.plist")
    if not any(map(os.environ.get, _OTHER_PROVIDERS)):
        yield config_dir() / "remote-settings.json"


def _layers(worktree: Path | None) -> Iterator[Layer]:
    """Yield the settings that Claude Code uses. It skips a file that it cannot read or accept."""
    with suppress(WindError, OSError):  # Of the login state, only this key.
        state = login.state_path()
        yield Layer("user", state, {"env": hook_settings.load(state).get("env")})
    for scope, path in _scoped_sources(worktree):
        with suppress(WindError, OSError, ValueError):
            settings = _load_plist(path) if path.suffix == ".plist" else hook_settings.load(path)
            if scope == "managed" or not _mistake(settings):
                yield Layer(scope, path, settings)


def _load_plist(path: Path) -> Json:
    import plistlib

    return dict(plistlib.loads(path.read_bytes()))


def _mistake(settings: Json) -> str | None:
    try:
        msgspec.convert(settings, _Common)
    except msgspec.ValidationError as error:
        return str(error).replace("$.", "")
    return None


def _disabled_by(layers: list[Layer]) -> tuple[str, Layer] | None:
    key, culprit = "disableAllHooks", None
    for layer in layers:
        if _is_on(layer, key):
            culprit = layer
        elif key in layer.settings and layer.scope != "project":  # A clone cannot turn them on.
            culprit = None
    return (key, culprit) if culprit else None


def _restricted_by(layers: list[Layer]) -> tuple[str, Layer] | None:
    """Find a policy that allows only the administrator's hooks, unless wind's are among those."""
    managed = [layer for layer in layers if layer.scope == "managed"]
    if any(locations.OWN_PROGRAM in str(layer.settings.get("hooks")) for layer in managed):
        return None
    key = "allowManagedHooksOnly"
    last = next((layer for layer in reversed(managed) if key in layer.settings), None)
    if last and _is_on(last, key):
        return key, last
    key = "strictPluginOnlyCustomization"
    for layer in reversed(managed):  # Lists add up, and any other value replaces them.
        value = layer.settings.get(key, [])
        if not isinstance(value, list):
            return (key, layer) if _is_on(layer, key) else None
        if "hooks" in value:
            return key, layer
    return None


def _is_on(layer: Layer, key: str) -> bool:
    """Tell whether a key is on. In a policy, any value of the wrong type is, but for "false"."""
    return layer.settings.get(key) not in (None, False, "false")


def _variables(layers: list[Layer]) -> dict[str, Variable]:
    found = {}
    for layer in layers:
        ignored = _NOT_FROM_PROJECTS if layer.scope in ("project", "local") else _NOT_FROM_SETTINGS
        values = layer.settings.get("env")
        for name, value in values.items() if isinstance(values, dict) else ():
            if name not in ignored:
                text = value if isinstance(value, str) else json.dumps(value, default=str)
                found[name] = Variable(text, layer.path)
    return found


def sources(worktree: Path | None) -> list[Path]:
    return [path for _, path in _scoped_sources(worktree)]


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
    return [*_outdated(), *_layer_problems(worktree)]


def _outdated() -> list[WindError]:
    settings = hook_settings.load(settings_path())
    hint, turn_end = "run: wind setup --agent claude", config.load().miner.is_on
    if _with(settings, _wanted(turn_end)) == settings:
        return []
    # These still capture: hooks for the other state of turn_end, the earlier command, and a set
    # without the board's.
    commands = hook_settings.command("claude"), hook_settings.ungrouped_command("claude")
    working = [_wanted(state, command) for state in (True, False) for command in commands]
    working += [{name: x[name] for name in x if name not in REQUESTS} for x in working]
    if any(_with(settings, wanted) == settings for wanted in working):
        state = "on" if turn_end else "off"
        problem = f"the hooks are not yet updated for this wind, with turn_end being {state}"
        return [Harmless(problem, hint=hint)]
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
    group: Json = {"hooks": [{"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}]}
    wanted = {event: group for event, kind in KINDS.items() if kind not in ("call", "tool")}
    wanted["PermissionRequest"] = group
    wanted["Notification"] = {"matcher": "|".join(WAITING_NOTIFICATIONS), **group}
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
    """Return a copy of the settings in which wind's groups are exactly `wanted`."""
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
