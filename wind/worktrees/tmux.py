"""Starts a program in the person's tmux server, and finds and joins its pane."""

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from msgspec import Struct

from wind.util import formats, log
from wind.util.errors import WindError

ANSWER_SECONDS = 60
_PANES = "wind/panes"
# A server keeps its first client's environment, and shows it in every later pane. So tmux gets
# only these, which hold no secret.
_VARIABLES = (
    *("HOME", "USER", "LOGNAME", "SHELL", "PATH", "LD_LIBRARY_PATH", "TMPDIR", "TZ"),
    *("LANG", "LC_ALL", "LC_CTYPE", "TERM", "COLORTERM", "TERMINFO", "TERMINFO_DIRS"),
    *("TMUX", "TMUX_PANE", "TMUX_TMPDIR", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR", "EDITOR", "VISUAL"),
    *("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS", "SSH_AUTH_SOCK"),
)


class Pane(Struct):
    """A pane in which `wind up` runs an agent."""

    socket: str
    id: str
    pid: int  # wind's own.
    time: float
    version: int = 1


def program() -> str:
    if found := shutil.which("tmux"):
        return os.path.abspath(found)
    how = "brew install tmux" if sys.platform == "darwin" else "sudo apt install tmux"
    raise WindError(
        "this needs tmux, and there is no `tmux` on PATH",
        hint=f"install it with your package manager, as in `{how}`",
    )


def start(name: str, directory: Path, command: list[str]) -> str:
    """Run `command` in a new session, and return that session's name."""
    stem = re.sub(r"[^\w-]+", "-", name).strip("-")[:60] or "wind"
    # tmux expands formats in a directory, and a final semicolon ends its command.
    place = f"{str(directory).replace('#', '##')}/"
    for number in count(1):
        session = stem if number == 1 else f"{stem}-{number}"
        new = ["new-session", "-d", "-s", session, "-c", place, "--", *command]
        done = _run(*new, ";", "set-option", "destroy-unattached", "off")
        if not done.stderr.startswith("duplicate session"):
            break
    _check(done)
    return session


@contextmanager
def recording_pane(git_dir: Path) -> Iterator[None]:
    """Let `wind attach` find this process's pane, if it has one."""
    path, socket = git_dir / _PANES / f"{os.getpid()}.json", _own_socket()
    if socket and (pane := os.environ.get("TMUX_PANE")) and os.isatty(0):
        with suppress(OSError):
            formats.write_json(path, Pane(socket, pane, os.getpid(), time.time()))
    try:
        yield
    finally:
        with suppress(OSError):
            path.unlink()


def latest_pane(git_dir: Path) -> Pane | None:
    from wind.capture.status import state

    def read(path: Path) -> Pane | None:
        return log.best_effort("a pane", lambda: formats.read_json(path, Pane, hint=""))

    found = filter(None, map(read, (git_dir / _PANES).glob("*.json")))
    live = (pane for pane in found if state.is_running(pane.pid, pane.time))
    return max(live, key=lambda pane: pane.time, default=None)


def attach(pane: Pane) -> None:
    """Show the pane. From outside its server, tmux takes this process's place."""
    if _own_socket() == pane.socket:
        _check(_run("switch-client", "-t", pane.id))
        return
    if not os.isatty(0):
        raise WindError("there is no terminal to attach", hint="run `wind attach` in one")
    environment = _environment()
    environment.pop("TMUX", None)  # With it, tmux refuses to nest in another server's pane.
    words = [program(), "-S", pane.socket, "attach-session", "-t", pane.id]
    os.execve(words[0], words, environment)


def _own_socket() -> str:
    return os.environ.get("TMUX", "").rsplit(",", 2)[0]


def _environment() -> dict[str, str]:
    return {name: os.environ[name] for name in _VARIABLES if name in os.environ}


def _run(*arguments: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            [program(), *arguments],
            cwd="/",  # A new server stays in its client's directory.
            env=_environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=ANSWER_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise WindError("tmux does not answer", hint="see whether `tmux ls` does") from None


def _check(done: subprocess.CompletedProcess[str]) -> None:
    if done.returncode:
        raise WindError(f"tmux: {done.stderr.strip()}", hint="see whether `tmux new` works here")
