"""Reads Claude Code's hook payloads. It runs inside the hook, so it imports only `os`."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from wind.agents.protocols import Switch

KINDS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "call",
    "PostToolUse": "tool",
    "PostToolUseFailure": "tool",
    "Stop": "stop",
    "StopFailure": "stop",
    "SessionEnd": "end",
}
REQUESTS = ("PermissionRequest", "Notification")
WAITING_NOTIFICATIONS = ("permission_prompt", "elicitation_dialog")
MCP_SEARCH = "mcp__wind__search"


def launch_directory() -> str | None:
    return os.environ.get("CLAUDE_PROJECT_DIR")  # The payload's cwd follows the agent's `cd`.


def agent_pid() -> int | None:
    pid = os.environ.get("CLAUDE_PID", "")
    return int(pid) if pid.isdigit() else None


def switch(worktree: str, source: str | None) -> "Switch":
    """Say whether WIND_TRACE is visible. In the background, the environment is the daemon's."""
    return "hidden" if os.environ.get("CLAUDE_JOB_DIR") else "own"


def parse(payload: "dict[str, Any]") -> "tuple[str, dict[str, Any]] | None":
    if "cursor_version" in payload:  # Cursor runs Claude Code's hooks, as well as any of its own.
        from wind.agents.cursor import hook as cursor

        return None if cursor.is_installed() else ("", {"belongs_to": "cursor"})
    name = payload["hook_event_name"]
    if name in REQUESTS:
        return _request(payload)
    kind = KINDS.get(name)
    if kind is None or (kind == "stop" and payload.get("agent_id")):  # The turn goes on.
        return None
    path = os.path.expanduser(payload["transcript_path"])
    source = payload.get("source")
    if source == "resume" and not os.path.exists(path):
        path = moved(path)
    event: dict[str, Any] = {
        "kind": kind,
        "transcript": path,
        "size": os.path.getsize(path) if os.path.isfile(path) else None,
        "source": source,
        "reason": payload.get("reason"),
        "turn": payload.get("prompt_id"),
    }
    if kind == "start" and isinstance(model := payload.get("model"), str):
        event["model"] = model.removesuffix("[1m]")
    if isinstance(server := payload.get("mcp_server"), dict):
        event["mcp_server"] = server.get("name")
    if kind in ("call", "tool"):
        event |= _call(payload)
    elif name == "Stop":
        event |= {"status": "completed", "content": {"text": payload.get("last_assistant_message")}}
    elif kind == "stop":
        cause = payload.get("last_assistant_message") or payload.get("error")
        event |= {"status": "failed", "content": {"cause": cause}}
    return payload["session_id"], event


def reply(for_model: str, for_person: str) -> str:
    from _json import encode_basestring_ascii as quote

    context = f'{{"hookEventName": "SessionStart", "additionalContext": {quote(for_model)}}}'
    parts = [f'"hookSpecificOutput": {context}'] if for_model else []
    parts += [f'"systemMessage": {quote(for_person)}'] if for_person else []
    return f"{{{', '.join(parts)}}}\n"


def conversation_in_shell() -> str | None:
    return os.environ.get("CLAUDE_CODE_SESSION_ID", "" if os.environ.get("CLAUDECODE") else None)


def _request(payload: "dict[str, Any]") -> "tuple[str, dict[str, Any]] | None":
    about = payload.get("notification_type")
    if payload["hook_event_name"] == "Notification" and about not in WAITING_NOTIFICATIONS:
        return None
    content = {"tool": payload.get("tool_name"), "arguments": payload.get("tool_input")}
    if about == "elicitation_dialog":
        content["question"] = payload.get("message")
    return payload["session_id"], {"kind": "tool", "asks": 1, "content": content}


def _call(payload: "dict[str, Any]") -> "dict[str, Any]":
    arguments = payload.get("tool_input")
    command = str(arguments.get("command")) if isinstance(arguments, dict) else ""
    searching = payload.get("tool_name") == MCP_SEARCH or "search" in command.partition("wind")[2]
    return {
        "call": payload.get("tool_use_id"),
        "searching": int(searching),
        "subagent": payload.get("agent_id"),
        "duration_ms": payload.get("duration_ms"),
    }


def moved(path: str) -> str:
    """Find the transcript of that name under any project; failing that, return `path`.

    Entering a worktree moves it, and a resume from elsewhere names a file that never exists.
    """
    folder, name = os.path.split(path)
    projects = os.path.dirname(folder)
    for project in os.listdir(projects) if os.path.isdir(projects) else ():
        if os.path.isfile(candidate := os.path.join(projects, project, name)):
            return candidate
    return path
