"""Reads Codex's hook payloads. It runs inside the hook, so it imports only `os`."""

import os

from wind.agents.codex import opening

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from wind.agents.base import Switch

# Each change to this list, as to the command, makes the person review the hooks again.
KINDS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "Stop": "stop",
    "Interrupt": "stop",
    "SessionEnd": "end",
}
STATUSES = {"Stop": "completed", "Interrupt": "interrupted"}
USE_MCP = "\nPrefer the MCP tool: the sandbox blocks the command."


def launch_directory() -> str | None:
    return None  # The payload's cwd, unless `parse` knows better.


def agent_pid() -> int | None:
    return None


def switch(worktree: str) -> "Switch":
    if not opening.under_daemon():
        return "own"
    from wind.agents.codex import clients

    return clients.switch(worktree)


def parse(payload: "dict[str, Any]") -> "tuple[str, dict[str, Any]] | None":
    name, path = payload["hook_event_name"], payload.get("transcript_path")
    if name not in KINDS or not path:  # Under --ephemeral nothing is written down.
        return None
    thread = payload["session_id"]
    common = {"turn": payload.get("turn_id"), "launched_in": opening.resumed_from(path, thread)}
    if subagent := payload.get("agent_id"):  # Its turns neither open nor close the parent's.
        return thread, {**common, "kind": "tool", "subagent": subagent}
    return thread, {
        **common,
        "kind": KINDS[name],
        "transcript": path,
        "size": os.path.getsize(path) if os.path.isfile(path) else None,
        "source": payload.get("source"),
        "reason": payload.get("reason"),
        "model": payload.get("model"),
        "status": STATUSES.get(name),
        **(_about_end(path, thread) if name == "SessionEnd" else {}),
    }


def _about_end(path: str, thread: str) -> "dict[str, Any]":
    """How long the thread was open, since opening it fires no hook."""
    import time

    opened = opening.opened_at(path, thread)
    if opened is None or not os.path.isfile(path):
        return {}
    return {
        "duration_ms": (time.time() - opened) * 1000,
        "modified": os.path.getmtime(path),
        "source": opening.DAEMON if opening.under_daemon() else None,
    }


def reply(for_model: str, for_person: str) -> str:
    from _json import encode_basestring_ascii as quote

    fields = [f'"systemMessage":{quote(for_person)}'] if for_person else []
    if for_model:
        added = f'"hookEventName":"SessionStart","additionalContext":{quote(for_model + USE_MCP)}'
        fields.append(f'"hookSpecificOutput":{{{added}}}')
    return "{" + ",".join(fields) + "}\n"


def conversation_in_shell() -> str | None:
    return os.environ.get("CODEX_SESSION_ID") or os.environ.get("CODEX_THREAD_ID")
