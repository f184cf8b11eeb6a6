"""`wind up`."""

import sys
import time

import click

from wind import config, lookup
from wind.agents import registry
from wind.agents.base import Agent
from wind.cli import connect, flush, output
from wind.errors import explain
from wind.manifest import Checkout, Manifest
from wind.stream import choose
from wind.worktrees import connection, create, launch


@click.command()
@click.argument("name")
@click.argument("arguments", nargs=-1, metavar="[-- ARGS]")
@click.option("--agent", "agent_name", type=click.Choice(registry.NAMES), help="The agent to run.")
@click.option("--base", metavar="REF", help="Where a new branch starts.")
@click.option("--session", metavar="ID", help="Join this session.")
@connect.private_option
@output.stream_option
@click.option("--no-launch", is_flag=True, help="Print the worktree's path, and run no agent.")
def up(
    name: str,
    arguments: tuple[str, ...],
    agent_name: str | None,
    base: str | None,
    session: str | None,
    private: bool,
    stream: str | None,
    no_launch: bool,
) -> None:
    """Open a connected worktree on branch NAME, and run the agent in it.

    Run again, it reopens the worktree. ARGS go to the agent, and wind exits with its status.
    """
    if no_launch and arguments:
        raise click.UsageError("ARGS are for the agent, and --no-launch runs none.")
    repository = Checkout.require()
    settings = config.load()
    create.check_name(repository, name)
    agent = registry.get(agent_name or settings.agent)
    wish = connection.Wish(stream, session, private)
    worktree = create.find(repository, name)
    start = None if worktree else create.starting_point(repository, name, base)
    command = [] if no_launch else [launch.program(agent), *arguments]

    manifest = worktree and worktree.manifest()
    if worktree and manifest:
        connection.require_same(manifest, wish)
        connect.install_hooks(agent)
        connect.announce(f"Reopened {name} in {worktree.root}", manifest)
    else:
        plan = connection.plan(repository, name, wish, connect.ask, from_start=worktree is None)
        connect.install_hooks(agent)
        if worktree:
            connection.bind(worktree, plan, by="up")
        else:
            with create.making(repository, name, start) as worktree:
                connection.bind(worktree, plan, by="up")
        manifest = plan.manifest
        connect.announce(f"Connected {name} in {worktree.root}", manifest, plan.warning)
    connect.warn_of_silenced_hooks(agent, worktree)
    flush.warn_of_held_up()

    if no_launch:
        click.echo(bytes(worktree.root))
        return
    launched_at = time.time()
    pid, status = launch.run(command, worktree.root)
    if not lookup.tracing_is_off():
        try:
            _report(agent, manifest, pid, launched_at)
        except Exception as error:  # The agent's status is what a script is waiting for.
            failure = explain(error)
            output.problem("warning", f"the capture is put off: {failure}", "run: wind flush")
    sys.exit(status)


def _report(agent: Agent, manifest: Manifest, pid: int, launched_at: float) -> None:
    from wind.capture.flush import after_agent

    captured = after_agent(manifest.id, pid, launched_at)
    for trace in captured:
        where = "the spool" if trace.waiting else choose.describe(manifest.stream)
        short = output.short(trace.trace_id)
        output.say(f"Trace {short} is in {where}; {output.secrets_removed(trace.redactions)}.")
        if not trace.waiting:
            output.say(f"Read it with: wind show {short}", dim=True)
    if not flush.warn_of_held_up() and not captured:
        output.say(f"No {agent.TITLE} conversation was captured.", dim=True)
