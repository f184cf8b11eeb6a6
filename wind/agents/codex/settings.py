"""wind's hooks in Codex's hooks.json, and whether Codex trusts them.

The person grants trust in Codex; wind only reads the grant.
"""

import hashlib
import json
import re
import uuid
from collections.abc import Iterable, Iterator
from copy import deepcopy
from pathlib import Path
from typing import Literal

from msgspec import Struct

from wind.agents import hook_settings
from wind.agents.codex import config
from wind.agents.codex.hook import KINDS
from wind.agents.protocols import Canary
from wind.model.records import Json
from wind.util import log
from wind.util.errors import Harmless, WindError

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


TIMEOUT_SECONDS = 10
SHORT_TIMEOUTS = {"Interrupt": 3, "SessionEnd": 3}  # The most that Codex allows these.
_FOR_BOARD = "PermissionRequest"  # Capture works without this hook.
_TOP_LEVEL_KEYS = {"hooks", "description"}
_VACANT: Json = {"hooks": []}

config_dir, register_mcp = config.config_dir, config.register_mcp


class Placed(Struct):
    """A hook and its position in hooks.json. A grant of trust holds for that position only."""

    event: str
    group: int
    index: int
    handler: Json


def _trust_problems(hooks_file: Path, ours: Iterable[Placed]) -> list[WindError]:
    settings = config.load()
    grants = config.table(settings, "hooks", "state")
    events: dict[State, list[str]] = {}
    for hook in ours:
        events.setdefault(_state(hooks_file, hook, grants), []).append(hook.event)
    return [
        (Harmless if events[state] == [_FOR_BOARD] else WindError)(
            f"wind's hooks {complaint} ({', '.join(events[state])})", hint=hint
        )
        for state, (complaint, hint) in _COMPLAINTS.items()
        if state in events
    ]


def _state(hooks_file: Path, hook: Placed, grants: Json) -> State:
    event = re.sub(r"(?<=.)(?=[A-Z])", "_", hook.event).lower()
    # Codex resolves the links in $CODEX_HOME, and not those in its default.
    spellings = (hooks_file, hooks_file.parent.resolve() / hooks_file.name)
    keys = [f"{path}:{event}:{hook.group}:{hook.index}" for path in spellings]
    grant = next(filter(None, (config.table(grants, key) for key in keys)), {})
    if grant.get("enabled") is False:
        return "disabled"
    if "trusted_hash" not in grant:
        return "untrusted"
    identity = {"event_name": event, "hooks": [{"async": False, **hook.handler}]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()
    return "trusted" if grant["trusted_hash"] == f"sha256:{digest}" else "modified"


def settings_path() -> Path:
    return config_dir() / "hooks.json"


def install() -> bool:
    return _set(_wanted())


def remove() -> bool:
    removed = _set({})
    return config.remove_mcp() or removed


def installed_command() -> str | None:
    ours = _ours(hook_settings.load(settings_path()))
    return next((str(hook.handler["command"]) for hook in ours), None)


def problems(worktree: Path | None) -> list[WindError]:
    path = settings_path()
    settings = hook_settings.load(path)
    if unknown := sorted(set(settings) - _TOP_LEVEL_KEYS):
        problem = f'Codex ignores all of {path} because of its key "{unknown[0]}"'
        return [WindError(problem, hint="remove that key")]
    wanted, hint = _wanted(), "run: wind setup --agent codex"
    outdated = []
    if _with(settings, wanted) != settings:
        del wanted[_FOR_BOARD]
        if _with(settings, wanted) != settings:
            state = "are out of date" if installed_command() else "are not installed"
            return [WindError(f"wind's hooks {state}", hint=hint)]
        outdated = [Harmless("the board cannot see Codex ask for a permission", hint=hint)]
    try:
        trust = _trust_problems(path, _ours(settings))
        return [*config.layer_problems(worktree), *trust, *outdated]
    except WindError as broken_config:
        return [broken_config]


def others_hook_stop(worktree: str | None) -> bool:
    """Tell whether there is a Stop hook, not wind's, that could send the model back to work."""

    def has_one(folder: Path) -> bool:
        files = hook_settings.load(folder / "hooks.json"), config.load(folder / "config.toml")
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
