"""Runs the agent for `wind up`, here or in tmux, and says what was captured when it exits."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import click

from wind.agents import registry
from wind.agents.base import Agent
from wind.cli import output
from wind.cli.upkeep import flush
from wind.cli.work import wording
from wind.model.manifest import Manifest
from wind.model.records import LOCAL
from wind.stream import choose
from wind.util import locations
from wind.util.errors import explain
from wind.worktrees import tmux, worktree
from wind.worktrees.repository import Repository
from wind.worktrees.up import launch
from wind.worktrees.worktree import Worktree

if TYPE_CHECKING:
    from wind.capture.flush import Captured


class _Exit(NamedTuple):
    pid: int
    launched_at: float
    was_killed: bool


def in_foreground(
    agent: Agent,
    command: list[str],
    repository: Repository,
    tree: Worktree,
    *,
    waits: bool = False,
    is_silenced: bool = False,
    on_start: Callable[[], None] = lambda: None,
) -> int:
    """Return the status for wind to exit with."""
    launched_at, manifest = time.time(), tree.checkout.manifest()
    pid, status = launch.run(agent, command, repository, tree, on_start)
    if manifest and not locations.tracing_is_off():
        exited = _Exit(pid, launched_at, was_killed=status > 128)
        is_safe = _finish(agent, manifest, exited, waits=waits, is_silenced=is_silenced)
        status = status or int(waits and not is_safe)
    return status


def in_tmux(agent: Agent, command: list[str], repository: Repository, tree: Worktree) -> None:
    from wind.worktrees.up import detach

    session = detach.start(agent.name, command, repository, tree)
    join = wording.command("wind", "attach", tree.name)
    output.say(f"{agent.title} is running in the tmux session {session}. Join it with: {join}")


@click.command(hidden=True)
@click.argument("address")
def detached(address: str) -> None:
    """Run the agent that `wind up --detach` hands over."""
    from wind.worktrees.up import detach

    job, confirm = detach.receive(address)
    repository, agent = Repository.here(), registry.get(job.agent)
    tree = worktree.here(repository) or worktree.require(repository, job.root)
    with tmux.recording_pane(tree.git_dir):
        status = in_foreground(agent, job.command, repository, tree, on_start=confirm)
        if 0 < status < 128:  # The pane would close on the error before anyone had read it.
            os.chdir("/")
            with suppress(EOFError, OSError):
                input(f"{agent.title} exited with {status}. Press Enter to close. ")
    sys.exit(status)


def _finish(
    agent: Agent, manifest: Manifest, exited: _Exit, *, waits: bool, is_silenced: bool
) -> bool:
    """Capture what the agent left, and say where it is. Return whether all of it was delivered."""
    from wind.capture.flush import after_agent, await_deaths

    try:
        if exited.was_killed:
            await_deaths(manifest.id)
        captured, left = after_agent(manifest.id, exited.pid, exited.launched_at, waits=waits)
        for trace in captured:
            _say_where(trace, choose.describe(manifest.stream))
        if not flush.warn_of_held_up(even_if_sending=waits) and not captured:
            output.say(f"No {agent.title} conversation was captured.", dim=True)
    except Exception as error:  # The agent's status is what a script is waiting for.
        output.problem("warning", f"the capture is put off: {explain(error)}", "run: wind flush")
        return False
    if waits and (left or (is_silenced and not captured)):
        problem = "the conversation was not delivered, and would be lost with this machine"
        output.problem("error", problem, "mend what is said above, then run: wind flush")
        return False
    if waits and captured and manifest.stream == LOCAL and locations.is_ci():
        hint = "keep $WIND_HOME, or set WIND_TOKEN and add --stream URL"
        output.problem("warning", "the local store is on this machine only", hint)
    return True


def _say_where(trace: "Captured", stream: str) -> None:
    places = {
        "delivered": f"in {stream}",
        "sending": f"being sent to {stream} in the background",
        "spooled": "in the spool",
    }
    short, removed = output.short(trace.trace_id), output.secrets_removed(trace.redactions)
    output.say(f"Trace {short} is {places[trace.state]}; {removed}.")
    output.say(f"Read it with: wind show {short}", dim=True)
