"""Runs an agent in the foreground, as if the person had started it themselves."""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from wind.agents.base import Agent
from wind.util import formats, locations
from wind.util.errors import WindError
from wind.worktrees.repository import Repository
from wind.worktrees.worktree import Worktree

_LAUNCHES = "wind/launched"


class Launched(Struct):
    agent: str
    pid: int
    time: float
    version: int = 1


def program(agent: Agent) -> str:
    found = shutil.which(agent.program)
    if found is None:
        raise WindError(
            f"{agent.title} is not installed: there is no `{agent.program}` on PATH",
            hint=f"install it with `{agent.how_to_install}`, or add --no-launch",
        )
    return os.path.abspath(found)


def environment(repository: Repository, worktree: Worktree) -> dict[str, str]:
    """Build the environment variables for the agent and the setup command."""
    variables = {**os.environ, "PWD": str(worktree.root)}
    variables |= {"WIND_NAME": worktree.name, "WIND_MAIN": str(repository.root)}
    if worktree.record and worktree.record.port:
        variables["WIND_PORT"] = str(worktree.record.port)
    if variables.get("WIND_HOME"):  # A relative one would mean another place in the worktree.
        variables["WIND_HOME"] = locations.home()
    if not shutil.which("wind") and (folder := _folder_with_wind()):
        variables["PATH"] = os.pathsep.join([*os.get_exec_path(), str(folder)])
    return variables


def running(worktree: Worktree) -> list[Launched]:
    """List the live agents that `wind up` started here, whether or not their hooks run."""
    paths = sorted((worktree.git_dir / _LAUNCHES).glob("*.json"))
    if not paths:
        return []
    from wind.capture.status import state

    found = filter(None, (formats.read_json(path, Launched, hint="delete it") for path in paths))
    return [one for one in found if state.is_running(one.pid, one.time)]


def live_agents(worktree: Worktree) -> dict[int, str]:
    """Name by pid the agents that `wind up` started here, or whose hooks show them to be here."""
    from wind.capture import activity, resting

    found = {one.pid: one.agent for one in running(worktree)}
    for recording in activity.recordings_in(worktree.root, resting.Catalog().awake):
        with suppress(WindError):  # A broken recording must not lock the person out.
            found |= {run.pid: recording.agent_name for run in activity.live_runs(recording)}
    return found


def _folder_with_wind() -> Path | None:
    """Find the folder of the `wind` program, which the agent needs on PATH for `wind search`."""
    folders = (Path(sys.argv[0]).absolute().parent, Path(sys.executable).parent)
    return next((one for one in folders if shutil.which("wind", path=one)), None)


def run(
    agent: Agent,
    command: Sequence[str],
    repository: Repository,
    worktree: Worktree,
    on_start: Callable[[], None],
) -> tuple[int, int]:
    """Run the agent until it exits.

    Return its pid, and its exit status as a shell would give it.
    """
    child = subprocess.Popen(command, cwd=worktree.root, env=environment(repository, worktree))
    marker = worktree.git_dir / _LAUNCHES / f"{child.pid}.json"
    # The terminal sends Ctrl-C to the agent itself. We must outlive it, to capture what it left.
    earlier = {
        **{s: signal.signal(s, signal.SIG_IGN) for s in (signal.SIGINT, signal.SIGQUIT)},
        **{
            s: signal.signal(s, lambda number, _: child.send_signal(number))
            for s in (signal.SIGTERM, signal.SIGHUP)
        },
    }
    try:
        with suppress(OSError):  # The agent is running, and nothing here may stop that.
            formats.write_json(marker, Launched(agent.name, child.pid, time.time()))
        on_start()
        status = child.wait()
    finally:
        with suppress(OSError):
            marker.unlink()
        signal.signal(signal.SIGINT, earlier[signal.SIGINT])
    return child.pid, status if status >= 0 else 128 - status
