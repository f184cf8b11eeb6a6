"""Reads what wind's plugin hands over. It runs inside the hook, so it imports only `os`.

A `turn` is the id of a user message. It is recorded as a `prompt` or a `call` before the message is
stored, and as a `tool` where only an answer to it was seen.
"""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from wind.agents.protocols import Switch

KINDS = {
    "start": "start",
    "prompt": "prompt",
    "answer": "tool",
    "tool": "tool",
    "permission.asked": "call",
    "permission.replied": "tool",
    "question.asked": "call",
    "question.replied": "tool",
    "question.rejected": "tool",
    "undo": "stop",
    "idle": "stop",
    "dispose": "end",
}
BUILT_IN_TOOLS = ("apply_patch", "plan_enter", "plan_exit")  # Named like an MCP server's tools.
_PROGRAMS = ("opencode", "opencode.exe")


def launch_directory() -> str | None:
    return None  # Only the plugin can tell, so the payload says.


def agent_pid() -> int | None:
    return None  # The plugin passes it as an argument.


def switch(worktree: str, source: str | None) -> "Switch":
    """Read WIND_TRACE from the clients of a server's port, where any "off" wins.

    A server's hooks have only the server's environment.
    """
    port = os.environ.get("WIND_OPENCODE_PORT")
    if not port:
        return "own"
    from wind.agents import processes
    from wind.util import locations

    for words, _, value in processes.of(lambda name: name.lstrip(".") in _PROGRAMS):
        attaches = any(word.rstrip("/").endswith(f":{port}") for word in words)
        if attaches and locations.means_off(value):
            return "off"
    return "on"


def parse(payload: "dict[str, Any]") -> "tuple[str, dict[str, Any]] | None":
    kind = KINDS.get(payload["hook"])
    if kind is None:
        return None
    event: dict[str, Any] = {
        "kind": kind,
        "transcript": database_path(),
        "turn": payload.get("messageID"),
        "earlier_turns": " ".join(payload.get("earlier", ())) or None,
        "subagent": payload.get("subagent"),
        "call": payload.get("id"),
        "provider": None if payload.get("subagent") else payload.get("providerID"),
    }
    if kind == "start":
        event["source"] = "resume" if payload.get("resumed") else "startup"
        event["model"] = payload.get("modelID")
    elif kind == "prompt" and (payload.get("queued") or event["subagent"]):
        event["kind"] = "call"  # A `prompt` would say that the turn under way is over.
    elif payload["hook"].endswith(".asked"):
        event |= {"asks": 1, "content": {key: payload.get(key) for key in ("tool", "arguments")}}
    elif payload.get("cause"):
        event |= {"status": "failed", "content": {"cause": payload["cause"]}}
    elif kind == "end":
        event["reason"] = payload["hook"]
    elif payload["hook"] == "undo":
        from wind.agents.opencode import database  # Slow, and opencode does not wait for this one.

        event["journal"] = database.undone_entry(
            event["transcript"], payload["sessionID"], payload["first"]
        )
    elif payload["hook"] == "tool":
        event["mcp_server"] = server_of(payload["tool"], payload["servers"])
        if event["mcp_server"] is None:
            return None
    return payload["sessionID"], event


def reply(for_model: str, for_person: str) -> str:
    from _json import encode_basestring_ascii as quote

    system = for_model and f"{for_model}\nHere, run it as a shell command."
    return f'{{"system": {quote(system)}, "toast": {quote(for_person)}}}\n'


def conversation_in_shell() -> str | None:
    return os.environ.get("WIND_OPENCODE_SESSION", "" if os.environ.get("OPENCODE") else None)


def data_dir() -> str:
    shared = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    return os.path.join(shared, "opencode")


def database_path() -> str:
    return os.path.join(data_dir(), os.environ.get("OPENCODE_DB") or "opencode.db")


def server_of(tool: str, servers: "Iterable[str]") -> str | None:
    """Find a tool's MCP server from its name: `<server>_<tool>`, with odd characters replaced."""

    def spelled(name: str) -> str:
        return "".join(x if x == "-" or (x.isascii() and x.isalnum()) else "_" for x in name)

    fitting = [name for name in servers if tool.startswith(f"{spelled(name)}_")]
    return None if tool in BUILT_IN_TOOLS else max(fitting, key=len, default=None)
