"""When and where Codex opened a thread, which no payload says. It runs inside the hook."""

import os
import sys

DAEMON = "daemon"
_AT_BIRTH_SECONDS = 0.25
_CHOOSE_A_DIRECTORY = ("--cd", "--worktree", "app-server", "mcp-server")


def under_daemon() -> bool:
    return "/app-server-daemon/" in os.environ.get("PATH", "")  # It puts its own tools there.


def opened_at(transcript: str, thread: str) -> float | None:
    """Codex makes the thread's lock then."""
    home = transcript.rpartition("/sessions/")[0]
    try:
        return os.path.getmtime(f"{home}/thread-writer-locks/{thread}.lock")
    except OSError:
        return None


def resumed_from(transcript: str, thread: str) -> str | None:
    """Where Codex was launched: a resume goes back to the thread's directory, and reports that."""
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
