"""Whether Codex will run a hook. The person grants that in Codex; wind only reads the grant."""

import hashlib
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from msgspec import Struct

from wind.agents.codex import config_file
from wind.model.records import Json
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


class Placed(Struct):
    """A hook, where it stands in hooks.json. A grant holds for that place only."""

    event: str
    group: int
    index: int
    handler: Json


def problems(hooks_file: Path, ours: Iterable[Placed]) -> list[WindError]:
    settings = config_file.load()
    grants = config_file.table(settings, "hooks", "state")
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
    grant = next(filter(None, (config_file.table(grants, key) for key in keys)), {})
    if grant.get("enabled") is False:
        return "disabled"
    if "trusted_hash" not in grant:
        return "untrusted"
    identity = {"event_name": event, "hooks": [{"async": False, **hook.handler}]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()
    return "trusted" if grant["trusted_hash"] == f"sha256:{digest}" else "modified"
