"""wind's hooks and MCP server in Codex's settings, and what there can stop them.

The person grants trust in Codex; wind only reads the grant.
"""

import hashlib
import json
import os
import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from string import Template
from typing import Any, Literal

from msgspec import Struct

from wind.agents import hook_settings
from wind.agents.codex.hook import KINDS
from wind.agents.hook_settings import Variable
from wind.agents.protocols import Canary
from wind.model.manifest import Checkout
from wind.model.records import Json
from wind.util import formats, locations, log
from wind.util.errors import WindError

State = Literal["trusted", "untrusted", "modified", "disabled"]
_REVIEW = (
    'trust them when `codex` starts ("Hooks need review"), or later with /hooks;'
    " `codex exec` never asks, and skips them"
)
_COMPLAINTS: dict[State, tuple[str, str]] = {
    "untrusted": ("are not trusted yet", _REVIEW),
    "modified": ("have changed since they were trusted", _REVIEW),
    "disabled": ("are turned off in Codex", "turn them on in `codex` with /hooks"),
}


SYSTEM_FOLDER = Path("/etc/codex")
_FEATURE_NAMES = ("codex_hooks", "hooks")  # The later wins.
_VARIABLE = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?(WIND_TRACE|WIND_HOME|HOME)[ \t]*=[ \t]*"""
    r"""(?:"([^"]*)"|'([^']*)'|(\S*))""",
    re.MULTILINE,
)


SERVERS, NAME = "mcp_servers", "wind"
# Codex gives a server almost no environment but the variables that are named here.
FORWARDED = (
    *("WIND_HOME", "WIND_TRACE", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY"),
    *("https_proxy", "http_proxy", "all_proxy", "no_proxy"),
)
_OUR_HEADINGS = re.compile(rf"^\n?\[{SERVERS}\.{NAME}(\.[^\]\n]+)?\]\n", re.MULTILINE)


TIMEOUT_SECONDS = 10
SHORT_TIMEOUTS = {"Interrupt": 3, "SessionEnd": 3}  # The most that Codex allows these.
_TOP_LEVEL_KEYS = {"hooks", "description"}
_VACANT: Json = {"hooks": []}


def config_dir() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()


def config_path() -> Path:
    return config_dir() / "config.toml"


def load_config(source: Path | None = None) -> Json:
    import tomllib

    source = source or config_path()
    try:
        return tomllib.loads(formats.read_text(source) or "")
    except tomllib.TOMLDecodeError as error:
        hint = "mend it, then run: wind setup"
        raise WindError(f"{source} is not valid TOML: {error}", hint=hint) from None


def table(settings: Json, *keys: str) -> Json:
    """Return the nested table at `keys`, or an empty one if there is none."""
    for key in keys:
        inner = settings.get(key)
        settings = inner if isinstance(inner, dict) else {}
    return settings


class Placed(Struct):
    """A hook and its position in hooks.json. A grant of trust holds for that position only."""

    event: str
    group: int
    index: int
    handler: Json


def _trust_problems(hooks_file: Path, ours: Iterable[Placed]) -> list[WindError]:
    settings = load_config()
    grants = table(settings, "hooks", "state")
    events: dict[State, list[str]] = {}
    for hook in ours:
        events.setdefault(_state(hooks_file, hook, grants), []).append(hook.event)
    return [
        WindError(f"wind's hooks {complaint} ({', '.join(events[state])})", hint=hint)
        for state, (complaint, hint) in _COMPLAINTS.items()
        if state in events
    ]


def _state(hooks_file: Path, hook: Placed, grants: Json) -> State:
    event = re.sub(r"(?<=.)(?=[A-Z])", "_", hook.event).lower()
    # Codex resolves the links in $CODEX_HOME, and not those in its default.
    spellings = (hooks_file, hooks_file.parent.resolve() / hooks_file.name)
    keys = [f"{path}:{event}:{hook.group}:{hook.index}" for path in spellings]
    grant = next(filter(None, (table(grants, key) for key in keys)), {})
    if grant.get("enabled") is False:
        return "disabled"
    if "trusted_hash" not in grant:
        return "untrusted"
    identity = {"event_name": event, "hooks": [{"async": False, **hook.handler}]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()
    return "trusted" if grant["trusted_hash"] == f"sha256:{digest}" else "modified"


def _layer_problems(worktree: Path | None) -> Iterator[WindError]:
    if culprit := _switched_off_by(worktree):
        yield WindError(f"{culprit} turns hooks off", hint="remove that setting")
    yield from hook_settings.variable_problems(_variables())


def _switched_off_by(worktree: Path | None) -> str | None:
    requirements = SYSTEM_FOLDER / "requirements.toml"
    if _load_layer(requirements).get("allow_managed_hooks_only"):
        return f"allow_managed_hooks_only in {requirements}"
    project = [worktree / ".codex/config.toml"] if worktree and _is_trusted(worktree) else []
    paths = [SYSTEM_FOLDER / "config.toml", config_path(), *project]
    culprit = None
    for path in [*paths, SYSTEM_FOLDER / "managed_config.toml", requirements]:  # The later wins.
        features = table(_load_layer(path), "features")
        for name in filter(features.__contains__, _FEATURE_NAMES):
            culprit = None if features[name] else f"features.{name} in {path}"
    return culprit


def _is_trusted(worktree: Path) -> bool:
    """Tell whether Codex trusts the project, since only then does it read its settings.

    A worktree has its main checkout's trust.
    """
    checkout, settings = Checkout.find(worktree), _load_layer(config_path())
    roots = [worktree, *([checkout.common_dir.parent] if checkout else [])]
    levels = (table(settings, "projects", str(root)).get("trust_level") for root in roots)
    return next(filter(None, levels), None) == "trusted"


def _load_layer(path: Path) -> Json:
    with suppress(WindError, OSError):
        return load_config(path)
    return {}


def _variables() -> dict[str, Variable]:
    """Read wind's variables from the .env that Codex loads. It holds keys, so read no others."""
    path, text = config_dir() / ".env", None
    with suppress(WindError, OSError):
        text = formats.read_text(path) if path.is_file() else None  # A FIFO would block.
    return {
        name: Variable(Template(double or bare).safe_substitute(os.environ) or single, path)
        for name, double, single, bare in _VARIABLE.findall(text or "")
    }


def register_mcp(*, only_mend: bool) -> bool:
    settings = load_config()
    present = _mcp_entry(settings)
    if (present is None and only_mend) or (present is not None and not _is_our_mcp(present)):
        return False
    theirs = (present or {}).get("env_vars")
    theirs = theirs if isinstance(theirs, list) else []
    forwarded = [*theirs, *(name for name in FORWARDED if name not in theirs)]
    wanted = {**(present or {}), **hook_settings.mcp_server("codex"), "env_vars": forwarded}
    if wanted == present:
        return False
    _write_mcp(settings, wanted)
    return True


def _remove_mcp() -> bool:
    settings = load_config()
    present = _mcp_entry(settings)
    if present is None or not _is_our_mcp(present):
        return False
    _write_mcp(settings, None)
    return True


def _mcp_entry(settings: Json) -> Any:
    servers = settings.get(SERVERS, {})
    if not isinstance(servers, dict):
        problem = f"{SERVERS} in {config_path()} is not a table"
        raise WindError(problem, hint="mend it, then run: wind setup")
    return servers.get(NAME)


def _is_our_mcp(entry: object) -> bool:
    return isinstance(entry, dict) and locations.OWN_PROGRAM in str(entry.get("args"))


def _write_mcp(settings: Json, entry: Json | None) -> None:
    """Write wind's MCP entry, using the first draft that parses back with no other change."""
    import tomllib

    path = config_path()
    text = formats.read_text(path) or ""
    for draft in (
        _without_mcp(text) if entry is None else _with_mcp(text, entry, _mcp_entry(settings))
    ):
        try:
            after = tomllib.loads(draft)
        except tomllib.TOMLDecodeError:
            continue
        if _mcp_entry(after) == entry and _rest(after) == _rest(settings):
            hook_settings.save_text(path, draft)
            return
    hint = f"write {SERVERS} as [{SERVERS}.NAME] tables, then run: wind setup"
    raise WindError(f"{path} cannot be edited safely", hint=hint)


def _rest(settings: Json) -> str:
    servers = {name: one for name, one in settings.get(SERVERS, {}).items() if name != NAME}
    others = {key: value for key, value in settings.items() if key != SERVERS}
    return repr([others, servers])  # As text, in which one nan equals another.


def _with_mcp(text: str, entry: Json, present: Json | None) -> Iterator[str]:
    import tomlkit

    document: Any = tomlkit.parse(text)
    if present is None:
        table = tomlkit.dumps({SERVERS: {NAME: entry}})
        yield text.removesuffix("\n") + "\n\n" + table if text else table
        inline = tomlkit.inline_table()  # The servers are an inline table, which is closed.
        inline.update(entry)
        document[SERVERS][NAME] = inline
    else:
        for key, value in entry.items():
            if present.get(key) != value:
                document[SERVERS][NAME][key] = value
    yield tomlkit.dumps(document)


def _without_mcp(text: str) -> Iterator[str]:
    import tomlkit

    # Key by key: to tomlkit, the comments above the next table are part of this one.
    document: Any = tomlkit.parse(text)
    _empty(document[SERVERS][NAME])
    yield _OUR_HEADINGS.sub("", tomlkit.dumps(document))
    del document[SERVERS][NAME]
    yield tomlkit.dumps(document)


def _empty(table: Any) -> None:
    from tomlkit.items import Table

    for key in list(table):
        if isinstance(table[key], Table):
            _empty(table[key])
        else:
            del table[key]


def settings_path() -> Path:
    return config_dir() / "hooks.json"


def install() -> bool:
    return _set(_wanted())


def remove() -> bool:
    removed = _set({})
    return _remove_mcp() or removed


def installed_command() -> str | None:
    ours = _ours(hook_settings.load(settings_path()))
    return next((str(hook.handler["command"]) for hook in ours), None)


def problems(worktree: Path | None) -> list[WindError]:
    path = settings_path()
    settings = hook_settings.load(path)
    if unknown := sorted(set(settings) - _TOP_LEVEL_KEYS):
        problem = f'Codex ignores all of {path} because of its key "{unknown[0]}"'
        return [WindError(problem, hint="remove that key")]
    if _with(settings, _wanted()) != settings:
        state = "are out of date" if installed_command() else "are not installed"
        return [WindError(f"wind's hooks {state}", hint="run: wind setup --agent codex")]
    try:
        return [*_layer_problems(worktree), *_trust_problems(path, _ours(settings))]
    except WindError as broken_config:
        return [broken_config]


def others_hook_stop(worktree: str | None) -> bool:
    """Tell whether there is a Stop hook, not wind's, that could send the model back to work."""

    def has_one(folder: Path) -> bool:
        files = hook_settings.load(folder / "hooks.json"), load_config(folder / "config.toml")
        groups = (group for one in files for group in one.get("hooks", {}).get("Stop", []))
        return any(not hook_settings.is_ours(hook) for group in groups for hook in group["hooks"])

    folders = [config_dir(), *([Path(worktree, ".codex")] if worktree else [])]
    return bool(log.best_effort("Codex's settings", lambda: any(map(has_one, folders))))


def canary(worktree: Path, scratch: Path, text: str) -> Canary:
    conversation, turn = str(uuid.uuid4()), str(uuid.uuid4())
    item = {"type": "UserMessage", "content": [{"type": "text", "text": text}]}
    records = [
        ("session_meta", {"id": conversation}),
        ("event_msg", {"type": "task_started", "turn_id": turn}),
        ("event_msg", {"type": "item_completed", "turn_id": turn, "item": item}),
    ]
    rollout = scratch / "rollout.jsonl"
    rollout.write_text("".join(json.dumps({"type": k, "payload": v}) + "\n" for k, v in records))
    events: dict[str, Json] = {
        "SessionStart": {"source": "startup"},
        "UserPromptSubmit": {"turn_id": turn},
        "SessionEnd": {"reason": "other"},
    }
    about = {"session_id": conversation, "transcript_path": str(rollout), "cwd": str(worktree)}
    return Canary({}, [about | own | {"hook_event_name": name} for name, own in events.items()])


def _wanted() -> dict[str, Json]:
    handler = {"type": "command", "command": hook_settings.ungrouped_command("codex")}
    return {one: {**handler, "timeout": SHORT_TIMEOUTS.get(one, TIMEOUT_SECONDS)} for one in KINDS}


def _set(wanted: dict[str, Json]) -> bool:
    path = settings_path()
    settings = hook_settings.load(path)
    if (changed := _with(settings, wanted)) == settings:
        return False
    hook_settings.save(path, changed)
    return True


def _with(settings: Json, wanted: dict[str, Json]) -> Json:
    """Return a copy in which wind's hooks are exactly `wanted`, and no other group has moved."""
    settings = deepcopy(settings)
    hooks = hook_settings.events(settings, settings_path())
    missing, surplus = dict(wanted), []
    for hook in _ours(settings):
        if hook.event in missing:
            hooks[hook.event][hook.group]["hooks"][hook.index] = missing.pop(hook.event)
        else:
            surplus.append(hook)
    for hook in reversed(surplus):
        groups = hooks[hook.event]
        del groups[hook.group]["hooks"][hook.index]
        if groups[hook.group :] == [_VACANT]:  # One with others behind it stays, to hold its place.
            groups.pop()
        if not groups:
            del hooks[hook.event]
    for event, handler in missing.items():
        groups = hooks.setdefault(event, [])
        place = groups.index(_VACANT) if _VACANT in groups else len(groups)
        groups[place : place + 1] = [{"hooks": [handler]}]
    if hooks:
        settings["hooks"] = hooks
    elif surplus:
        del settings["hooks"]
    return settings


def _ours(settings: Json) -> Iterator[Placed]:
    for event, groups in hook_settings.events(settings, settings_path()).items():
        for position, group in enumerate(groups):
            handlers = group.get("hooks") if isinstance(group, dict) else None
            for index, handler in enumerate(handlers if isinstance(handlers, list) else ()):
                if hook_settings.is_ours(handler):
                    yield Placed(event, position, index, handler)
