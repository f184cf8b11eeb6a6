"""Hands a launch over to a wind in a new tmux session.

The environment and the agent's arguments go through a private socket. So they are in no file, on
no command line of tmux's, and not in the server's environment.
"""

import json
import os
import socket
import tempfile
from collections.abc import Callable
from contextlib import suppress

import msgspec
from msgspec import Struct

from wind.util import locations
from wind.util.errors import WindError
from wind.worktrees import tmux
from wind.worktrees.repository import Repository
from wind.worktrees.up import launch
from wind.worktrees.worktree import Worktree

# These describe a terminal, so the new pane's hold.
_OF_TERMINAL = ("TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TMUX", "TMUX_PANE")
_OF_SIZE = ("COLUMNS", "LINES")
_STARTED = b"started"


class Launch(Struct):
    agent: str
    command: list[str]
    root: str
    environment: dict[str, str]
    umask: int


def start(agent: str, command: list[str], repository: Repository, tree: Worktree) -> str:
    """Return the tmux session's name, once the agent runs in it."""
    os.umask(umask := os.umask(0o077))
    job = Launch(agent, command, str(tree.root), launch.environment(repository, tree), umask)
    with (
        tempfile.TemporaryDirectory(prefix="wind-", dir="/tmp") as folder,  # It must be short.
        socket.socket(socket.AF_UNIX) as listener,
    ):
        listener.bind(address := f"{folder}/launch")
        listener.listen()
        listener.settimeout(tmux.ANSWER_SECONDS)
        name = f"{repository.root.name}-{tree.name}"
        session = tmux.start(name, tree.root, locations.own_command("detached", address))
        with suppress(OSError), listener.accept()[0] as channel:
            channel.settimeout(tmux.ANSWER_SECONDS)
            # `json`, since a variable that is not UTF-8 has lone surrogates.
            channel.sendall(json.dumps(msgspec.structs.asdict(job)).encode() + b"\n")
            if channel.recv(len(_STARTED)):
                return session
    raise WindError(
        f"the agent did not start in the tmux session {session}",
        hint="leave --detach out to see why",
    )


def receive(address: str) -> tuple[Launch, Callable[[], None]]:
    """Take on the caller's environment. Return the launch, and what to call once it has begun."""
    channel = socket.socket(socket.AF_UNIX)
    channel.connect(address)
    with channel.makefile("rb") as source:
        job = Launch(**json.loads(source.readline()))
    own = {name: os.environ[name] for name in _OF_TERMINAL if name in os.environ}
    theirs = job.environment.keys() - {*_OF_TERMINAL, *_OF_SIZE}
    os.environ.clear()
    os.environ.update({name: job.environment[name] for name in theirs if name} | own)
    os.umask(job.umask)
    os.chdir(job.root)

    def confirm() -> None:
        with suppress(OSError), channel:  # The agent goes on even if the caller has left.
            channel.sendall(_STARTED)

    return job, confirm
