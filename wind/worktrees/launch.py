"""Runs an agent in the foreground, as if the person had started it themselves."""

import os
import shutil
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path

from wind import lookup
from wind.agents.base import Agent
from wind.errors import WindError


def program(agent: Agent) -> str:
    found = shutil.which(agent.PROGRAM)
    if found is None:
        raise WindError(
            f"{agent.TITLE} is not installed: there is no `{agent.PROGRAM}` on PATH",
            hint=f"install it with `{agent.HOW_TO_INSTALL}`, or add --no-launch",
        )
    return os.path.abspath(found)


def run(command: Sequence[str], worktree: Path) -> tuple[int, int]:
    """The agent's pid, and its exit status as a shell would give it."""
    environment = {**os.environ, "PWD": str(worktree)}
    if environment.get("WIND_HOME"):  # A relative one would mean another place in the worktree.
        environment["WIND_HOME"] = lookup.home()
    child = subprocess.Popen(command, cwd=worktree, env=environment)
    # The terminal sends Ctrl-C to the agent itself. We must outlive it, to capture what it left.
    earlier = {
        **{s: signal.signal(s, signal.SIG_IGN) for s in (signal.SIGINT, signal.SIGQUIT)},
        **{
            s: signal.signal(s, lambda number, _: child.send_signal(number))
            for s in (signal.SIGTERM, signal.SIGHUP)
        },
    }
    try:
        status = child.wait()
    finally:
        signal.signal(signal.SIGINT, earlier[signal.SIGINT])
    return child.pid, status if status >= 0 else 128 - status
