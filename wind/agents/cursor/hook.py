"""Reads Cursor's hook payloads. It runs inside the hook, so it imports only `os`."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from wind.agents.protocols import Switch

# One name that Cursor does not know voids its whole hooks file, so these are all documented ones.
KINDS = {
    "sessionStart": "start",
    "beforeSubmitPrompt": "prompt",
    "postToolUse": "tool",
    "postToolUseFailure": "tool",
    "afterAgentResponse": "tool",
    "stop": "stop",
    "sessionEnd": "end",
}
STATUSES = {"completed": "completed", "aborted": "interrupted", "error": "failed"}


def launch_directory() -> str | None:
    return os.environ.get("CURSOR_PROJECT_DIR")


def agent_pid() -> int | None:
    return None


def switch(worktree: str, source: str | None) -> "Switch":
    return "own"


def parse(payload: "dict[str, Any]") -> "tuple[str, dict[str, Any]] | None":
    kind = KINDS.get(payload["hook_event_name"])
    if kind is None:
        return None
    conversation = payload.get("conversation_id") or payload["session_id"]
    root = (payload.get("workspace_roots") or [launch_directory()])[0]  # `cwd` may be missing.
    path = payload.get("transcript_path") or _usual_transcript(root, conversation)
    event: dict[str, Any] = {
        "kind": kind,
        "launched_in": root,
        "transcript": path,
        "size": os.path.getsize(path) if os.path.isfile(path) else None,
        "turn": None if kind in ("start", "end") else payload.get("generation_id"),
        "reason": payload.get("reason"),
        "searching": int(is_search(payload)),
        "journal": payload,  # The transcript has no tool results, tokens or times.
    }
    if event["size"] is not None:
        event["modified"] = os.path.getmtime(path)
    if kind == "start":
        event["model"] = payload.get("model_id") or payload.get("model")
    elif kind == "stop":
        status = str(payload.get("status"))
        event |= {"ends": 1, "reason": status, "status": STATUSES.get(status)}
    return conversation, event


def is_installed() -> bool:
    path = os.path.expanduser("~/.cursor/hooks.json")
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as settings:
        return b"' hook cursor " in settings.read()


def is_search(payload: "dict[str, Any]") -> bool:
    name, arguments = str(payload.get("tool_name")), payload.get("tool_input")
    if name.startswith("MCP:"):
        return name.endswith(":search")
    command = str(arguments.get("command")) if isinstance(arguments, dict) else ""
    return "wind search" in command


def reply(for_model: str, for_person: str) -> str:
    """Build the reply for the model. Cursor cannot tell the person; `wind up` and `doctor` do."""
    from _json import encode_basestring_ascii as quote

    return f'{{"additional_context": {quote(for_model)}}}\n' if for_model else ""


def conversation_in_shell() -> str | None:
    return os.environ.get("CURSOR_CONVERSATION_ID", "" if os.environ.get("CURSOR_AGENT") else None)


def slug(path: str) -> str:
    return "".join(x if x.isascii() and x.isalnum() else "-" for x in path.removeprefix("/"))


def _usual_transcript(root: str, conversation: str) -> str:
    """Guess the transcript's path. Older versions name none, and give it no folder of its own."""
    folder = os.path.expanduser(f"~/.cursor/projects/{slug(root)}/agent-transcripts")
    flat = f"{folder}/{conversation}.jsonl"
    return flat if os.path.isfile(flat) else f"{folder}/{conversation}/{conversation}.jsonl"
