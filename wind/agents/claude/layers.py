"""Claude Code's layers of settings, and what in them keeps wind's hooks from capturing."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from wind.agents import hook_environment, hook_settings
from wind.agents.claude import login
from wind.agents.hook_environment import Variable
from wind.model.manifest import Checkout
from wind.model.records import Json
from wind.util import locations
from wind.util.errors import WindError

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


def user_path() -> Path:
    return config_dir() / "settings.json"


def sources(worktree: Path | None) -> list[tuple[Scope, Path]]:
    """List the settings files that apply there. The later wins."""
    found: list[tuple[Scope, Path]] = [("user", user_path())]
    if worktree:
        found.append(("project", worktree / ".claude/settings.json"))
        roots = dict.fromkeys([worktree, _main_checkout(worktree)])
        found += [("local", root / ".claude/settings.local.json") for root in roots]
    return found + [("managed", path) for path in _managed_paths()]


def problems(worktree: Path | None) -> Iterator[WindError]:
    if mistake := _mistake(hook_settings.load(user_path())):
        said = f"Claude Code ignores all of {user_path()}, hooks included: {mistake}"
        yield WindError(said, hint="mend that value; `claude doctor` lists any others")
    layers = list(_layers(worktree))
    if lock := _disabled_by(layers) or _restricted_by(layers):
        key, layer = lock
        hint = "ask whoever manages it" if layer.scope == "managed" else "remove that setting"
        yield WindError(f"{key} in {layer.path} turns hooks off", hint=hint)
    from_settings = _variables(layers)
    yield from hook_environment.problems(from_settings)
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
    """Yield those that Claude Code uses. It passes over a file that it cannot read or accept."""
    with suppress(WindError, OSError):  # Of the login state, only this key.
        state = login.state_path()
        yield Layer("user", state, {"env": hook_settings.load(state).get("env")})
    for scope, path in sources(worktree):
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
    """In a policy, Claude Code takes a value of the wrong type as on, except for "false"."""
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
