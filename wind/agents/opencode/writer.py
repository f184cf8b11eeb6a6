"""Writes a history into a new opencode conversation, through opencode's own import."""

import os
import tempfile
import time
import uuid
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from wind.agents.opencode import rows
from wind.agents.writing import Exchange, Target, output_of
from wind.model.records import Json, rfc3339
from wind.util import formats
from wind.util.errors import WindError

_NO_TOKENS = {"input": 0, "output": 0, "reasoning": 0, "cache": {"read": 0, "write": 0}}


def write(history: Sequence[Exchange], target: Target) -> str:
    """Import a session with no permissions, and with the receiver's own model and agent."""
    conversation = f"ses_{uuid.uuid4().hex[:26]}"
    began = int(time.time() * 1000) - 2 * len(history)  # Each message needs a time of its own.
    info = {
        "id": conversation,
        "slug": "hand-off",
        "title": f"New session - {rfc3339(datetime.now(UTC))}",  # Its word for "untitled".
        "version": output_of("opencode", "--version", cwd=target.main).strip(),
        "time": {"created": began, "updated": began + 2 * len(history)},
    }
    messages = list(_messages(history, conversation, began, target))
    with tempfile.NamedTemporaryFile(suffix=".json") as file:
        file.write(msgspec.json.encode({"info": info, "messages": messages}))
        file.flush()
        # It must run in the worktree, whose own settings may be a stranger's.
        command = ("opencode", "import", "--pure", file.name)
        printed = output_of(*command, cwd=target.worktree, OPENCODE_DISABLE_PROJECT_CONFIG="1")
    if conversation not in printed:
        raise WindError("opencode did not import the history", hint="upgrade opencode")
    return conversation


def _messages(
    history: Sequence[Exchange], conversation: str, began: int, target: Target
) -> Iterator[Json]:
    printed = output_of("opencode", "debug", "config", "--pure", cwd=target.main)
    settings = rows.decode(printed.encode()) or {}
    # A resume takes these from the last prompt, and the agent decides what may be done unasked.
    agent = rows.text_at(settings, "default_agent") or "build"
    provider, _, name = _default_model(settings, agent, target).partition("/")
    model = {"providerID": provider, "modelID": name}

    def message(number: int, text: str, **fields: object) -> Json:
        own = f"{conversation[4:]}{number:06}"
        ids = {"id": rows.HANDOFF + own, "sessionID": conversation}
        part = {**ids, "id": f"prt_{own}", "messageID": ids["id"], "type": "text", "text": text}
        times = dict.fromkeys(("created", "completed"), began + number)
        return {"info": {**ids, "agent": agent, "time": times, **fields}, "parts": [part]}

    place = dict.fromkeys(("cwd", "root"), str(target.worktree))
    answered = {"mode": agent, "path": place, "cost": 0, "tokens": _NO_TOKENS, "finish": "stop"}
    for index, exchange in enumerate(history):
        yield (asked := message(2 * index, exchange.prompt, role="user", model=model))
        reply = {"role": "assistant", "parentID": asked["info"]["id"], **model, **answered}
        yield message(2 * index + 1, exchange.answer, **reply)


def _default_model(settings: Json, agent: str, target: Target) -> str:
    """Name the model that a new conversation would get: the configured one, else the last used."""
    if named := rows.text_at(settings, "agent", agent, "model") or rows.text_at(settings, "model"):
        return named
    offered = output_of("opencode", "models", "--pure", cwd=target.main).split()
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "opencode")
    picks = rows.at(rows.decode((formats.read_text(state / "model.json") or "").encode()), "recent")
    recent = [f"{rows.at(one, 'providerID')}/{rows.at(one, 'modelID')}" for one in picks or ()]
    configured = [one for one in offered if one.partition("/")[0] in settings.get("provider", ())]
    if chosen := next((one for one in [*recent, *configured] if one in offered), None):
        return chosen
    # A guess among the rest could send the history to a provider that the person never chose.
    is_given = any(word.partition("=")[0] in ("-m", "--model") for word in target.arguments)
    if "run" in target.arguments and not is_given:
        raise WindError("no model is chosen in opencode", hint="after `run`, add -m PROVIDER/MODEL")
    return "unset/unset"  # Its terminal UI then takes its own default.
