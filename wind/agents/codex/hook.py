"""Reads Codex's hook payloads, and what they leave out about its process and its daemon.

It runs inside the hook, so it imports next to nothing.
"""

import os
import sys

from wind.util import locations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from wind.agents.protocols import Switch


# Each change to this list, as to the command, makes the person review the hooks again.
KINDS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "Stop": "stop",
    "Interrupt": "stop",
    "SessionEnd": "end",
    "PermissionRequest": "tool",
}
STATUSES = {"Stop": "completed", "Interrupt": "interrupted"}
USE_MCP = "\nPrefer the MCP tool: the sandbox blocks the command."


DAEMON = "daemon"
_AT_BIRTH_SECONDS = 0.25
_CHOOSE_A_DIRECTORY = ("--cd", "--worktree", "app-server", "mcp-server")


_PROGRAMS = ("codex", "codex.js")
_RELEASED_AS = ("codex-x86_64-", "codex-aarch64-")
_NOT_A_CLIENT = {
    *("app-server", "mcp-server", "exec-server", "remote-control", "exec", "e", "review"),
    *("sandbox", "login", "mcp", "plugin", "update", "doctor", "debug"),
}
_TAKE_A_VALUE = {
    *("-c", "--config", "--enable", "--disable", "-m", "--model", "-p", "--profile", "-C", "--cd"),
    *("-s", "--sandbox", "-a", "--ask-for-approval", "-i", "--image", "--add-dir", "--remote"),
    "--local-provider",
}


def launch_directory() -> str | None:
    return None  # The payload's cwd, unless `parse` knows better.


def agent_pid() -> int | None:
    return None


def parse(payload: "dict[str, Any]") -> "tuple[str, dict[str, Any]] | None":
    name, path = payload["hook_event_name"], payload.get("transcript_path")
    if name not in KINDS or not path:  # Under --ephemeral there is no rollout.
        return None
    thread = payload["session_id"]
    common: dict[str, Any] = {"turn": payload.get("turn_id")}
    common["launched_in"] = resumed_from(path, thread)
    if name == "PermissionRequest":
        content = {"tool": payload.get("tool_name"), "arguments": payload.get("tool_input")}
        common |= {"asks": 1, "content": content}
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
    """Describe an ending thread, with how long it was open, since opening it fires no hook."""
    import time

    opened = opened_at(path, thread)
    if opened is None or not os.path.isfile(path):
        return {}
    return {
        "duration_ms": (time.time() - opened) * 1000,
        "modified": os.path.getmtime(path),
        "source": DAEMON if under_daemon() else None,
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


def under_daemon() -> bool:
    return "/app-server-daemon/" in os.environ.get("PATH", "")  # It puts its own tools there.


def opened_at(transcript: str, thread: str) -> float | None:
    """Return when the thread was opened, which is when Codex made its lock file."""
    home = transcript.rpartition("/sessions/")[0]
    try:
        return os.path.getmtime(f"{home}/thread-writer-locks/{thread}.lock")
    except OSError:
        return None


def resumed_from(transcript: str, thread: str) -> str | None:
    """Find where Codex was launched for a resume, whose payload gives the thread's directory."""
    try:
        born = int(thread[:13].replace("-", ""), 16) / 1000  # A version 7 UUID's clock.
        if (opened_at(transcript, thread) or 0) < born + _AT_BIRTH_SECONDS:
            return None
        (program, *words), directory = _process(int(sys.argv[-1]))
    except Exception:  # The payload's directory is then all there is to go by.
        return None
    chosen = any(x.startswith("-C") or x.partition("=")[0] in _CHOOSE_A_DIRECTORY for x in words)
    return directory if os.path.basename(program).startswith("codex") and not chosen else None


def _process(pid: int) -> tuple[list[str], str]:
    if not os.path.isdir("/proc/self"):
        import psutil  # Slow, hence only for a resume, and only where there is no /proc.

        return psutil.Process(pid).cmdline(), psutil.Process(pid).cwd()
    with open(f"/proc/{pid}/cmdline", "rb") as source:
        words = os.fsdecode(source.read()).split("\0")
    return words, os.readlink(f"/proc/{pid}/cwd").removesuffix(" (deleted)")


def switch(worktree: str, source: str | None) -> "Switch":
    """Read WIND_TRACE from the daemon's clients, if a daemon runs the hook.

    Any "off" among the clients in that worktree wins. With none there, all clients count.
    """
    if not under_daemon():
        return "own"
    from wind.agents import processes

    clients = [one for one in processes.of(_is_codex) if _is_client(one[0])]
    here = [one for one in clients if _is_in(worktree, one[0], one[1])]
    if any(locations.means_off(value) for _, _, value in here or clients):
        return "off"
    is_reopened = source in ("resume", "fork")  # Any client can do that, with /resume.
    may_be_visiting = any(
        locations.means_off(value) and (is_reopened or _roams(words)) for words, _, value in clients
    )
    return "on" if here and not may_be_visiting else "hidden"


def _is_codex(name: str) -> bool:
    return name in _PROGRAMS or name.startswith(_RELEASED_AS)


def _is_client(arguments: list[str]) -> bool:
    return "--no-daemon" not in arguments and not set(_operands(arguments)[:1]) & _NOT_A_CLIENT


def _roams(arguments: list[str]) -> bool:
    """Tell whether it was started to open conversations of other directories too."""
    command, *rest = _operands(arguments) or [""]
    return command == "agents" or (command == "resume" and (bool(rest) or "--all" in arguments))


def _operands(arguments: list[str]) -> list[str]:
    """Return the arguments without the options, which may come before the subcommand."""
    pairs = zip(["", *arguments], arguments, strict=False)
    return [word for before, word in pairs if before not in _TAKE_A_VALUE and word[:1] not in "-"]


def _is_in(worktree: str, words: list[str], directory: str) -> bool:
    for before, word in zip(words, words[1:], strict=False):  # noqa: RUF007 (a slow import)
        if before in ("-C", "--cd"):
            directory = os.path.join(directory, word)
        elif word.startswith(("--cd=", "-C")) and word != "-C":
            directory = os.path.join(
                directory, word.removeprefix("--cd").removeprefix("-C").lstrip("=")
            )
    checkout = locations.checkout(directory)
    return checkout is not None and checkout[0] == worktree
