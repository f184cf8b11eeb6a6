"""`wind up`."""

import re
import sys
from contextlib import ExitStack

import click

from wind.agents import choices, registry
from wind.agents.base import Agent
from wind.cli import output
from wind.cli.upkeep import flush
from wind.cli.upkeep.setup import install_hooks, warn_of_silenced_hooks
from wind.cli.work import attach, connect, names, running
from wind.cli.work import ready as dialogue
from wind.model import config
from wind.model.manifest import Manifest
from wind.util import locations
from wind.worktrees import branches, connection, kept, tmux, worktree
from wind.worktrees.repository import Repository
from wind.worktrees.up import create, launch, location, ready, start
from wind.worktrees.worktree import Worktree

BUSY_SECONDS = 600  # Another `wind up` of the same name may be running a long setup.


def _number(context: click.Context, option: click.Parameter, typed: str | None) -> int | None:
    """Parse the number of an issue or a pull request, which people often write as #12."""
    if typed is None:
        return None
    if not re.fullmatch("[#!]?[1-9][0-9]{0,8}", typed):
        raise click.BadParameter(f"{typed!r} is not a number like 12.")
    return int(typed.lstrip("#!"))


class _Up(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Split off the agent's arguments at `--`, or click could take the first for NAME."""
        cut = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:cut])
        ctx.params["arguments"] = (*(ctx.params.get("arguments") or ()), *args[cut + 1 :])
        return rest


@click.command(cls=_Up)
@click.argument("name", required=False, shell_complete=names.worktrees_and_branches)
@click.argument("arguments", nargs=-1, metavar="[-- ARGS]")
@click.option("--agent", "agent_name", type=click.Choice(registry.NAMES), help="The agent to run.")
@click.option("--resume", is_flag=True, help="Continue the worktree's last conversation.")
@click.option(
    "--base", metavar="REF", shell_complete=names.bases, help="Where a new branch starts."
)
@click.option("--pr", callback=_number, metavar="N", help="Check out this pull or merge request.")
@click.option("--from", "trace", metavar="TRACE", help="Take over this trace's conversation.")
@click.option(
    "--turn", type=click.IntRange(1), metavar="N", help="With --from: as it was at turn N."
)
@click.option("--yes", is_flag=True, help="With --from: go on though some of its work is missing.")
@click.option("--trust", is_flag=True, help="Give someone else's branch your files and setup.")
@click.option("--issue", callback=_number, metavar="N", help="Keep this issue with the session.")
@click.option("--session", metavar="ID", help="Join this session.")
@connect.private_option
@connect.background_option
@connect.live_option
@output.stream_option
@click.option("--setup/--no-setup", default=None, help="Run the setup command again, or skip it.")
@click.option("--approve-setup", metavar="TEXT", help="Approve the setup command, if it is TEXT.")
@click.option(
    "--wait/--no-wait",
    default=None,
    help="Wait for the delivery, and fail without it. The default where CI is set.",
)
@click.option("-d", "--detach", is_flag=True, help="Start the agent in tmux, and return.")
@click.option("--another", is_flag=True, help="Start an agent even if the worktree has a live one.")
@click.option("--no-launch", is_flag=True, help="Print the worktree's path, and run no agent.")
def up(
    name: str | None,
    arguments: tuple[str, ...],
    agent_name: str | None,
    resume: bool,
    base: str | None,
    pr: int | None,
    trace: str | None,
    turn: int | None,
    yes: bool,
    trust: bool,
    issue: int | None,
    session: str | None,
    private: bool,
    allow_background: bool | None,
    live: bool | None,
    stream: str | None,
    setup: bool | None,
    approve_setup: str | None,
    wait: bool | None,
    detach: bool,
    another: bool,
    no_launch: bool,
) -> None:
    """Open a connected worktree on branch NAME, and run the agent in it.

    NAME is a local or remote branch, or else a new one from the freshly fetched default branch.
    Run again, it reopens the worktree. Without NAME, it is pr-N, issue-N, or the worktree you are
    in. ARGS go to the agent, and wind exits with its status; with --wait, 1 if a trace is left.

    With --from, the worktree begins at the commit where that conversation ended, and the agent
    (by default, the same one) resumes a new conversation that has its words.
    """
    if no_launch and (arguments or resume):
        what = "ARGS are" if arguments else "--resume is"
        raise click.UsageError(f"{what} for the agent, and --no-launch runs none.")
    if detach and (no_launch or wait):
        raise click.UsageError(f"--detach does not go with {'--wait' if wait else '--no-launch'}.")
    if pr and base:
        raise click.UsageError("--pr and --base both say where to start; give one.")
    if trace is None and (turn or yes):
        raise click.UsageError(f"{'--turn' if turn else '--yes'} goes with --from TRACE.")
    if trace is not None and (pr or resume):
        raise click.UsageError(
            f"--from starts a new task, so it takes no {'--pr' if pr else '--resume'}."
        )
    if setup is False and approve_setup is not None:
        raise click.UsageError("--no-setup skips what --approve-setup would run; give one.")
    repository = Repository.here()
    settings = config.load()
    name = _implied_name(repository, pr, issue) if name is None else name
    branches.check_name(repository, name)
    if detach:
        tmux.program()
    if not (another or trace) and (existing := worktree.find(repository, name)):
        attach.mind_live_agent(existing, would_launch=not no_launch)
    options = connection.Options(stream, session, private, issue, allow_background, live)

    with repository.working_on(name, BUSY_SECONDS), ExitStack() as unless_failed:
        tree = worktree.find(repository, name)
        resumed, resumed_in, handover = None, None, None
        if trace is not None:
            from wind.cli.work.handoff import Handover

            handover = Handover(repository, name, trace, turn, stream)
            agent_name = agent_name or handover.agent_name
        elif resume:
            agent_name, resumed, resumed_in = _resumed(repository, name, tree, settings, agent_name)
        last_agent = tree.record.agent if tree and tree.record else None
        agent = registry.get(agent_name or last_agent or _default_agent(settings, no_launch))
        program = "" if no_launch else launch.program(agent)
        manifest = tree.checkout.manifest() if tree else None
        headline, plan = "Reopened" if manifest else "Connected", None
        earlier = None if tree or handover else kept.find(repository, name)
        if tree and manifest:
            manifest = connection.reopen(tree.checkout.manifest_path, manifest, options)
        elif handover:
            plan = handover.plan(options)
            manifest = plan.manifest
        elif not tree and (followed := earlier.manifest if earlier else resumed_in):
            readers = followed.stream, followed.visibility
            plan = connection.plan_within(repository.checkout, name, options, connect.ask, *readers)
            if earlier and (same := connection.continuing(plan, followed, options)):
                headline, plan = "Reopened", same
            manifest = plan.manifest
        else:
            plan = connection.plan(
                repository.checkout, name, options, connect.ask, from_start=tree is None
            )
            manifest = plan.manifest

        if tree:
            start.require_pull_request(repository, name, pr)
            install_hooks(agent)
            _reopen(repository, tree, base)
        else:
            chosen = (
                handover.start(base, yes=yes)
                if handover
                else start.choose(repository, name, base, pr)
            )
            install_hooks(agent)
            making = create.making(
                repository, name, chosen, settings.worktrees.location, trust=trust
            )
            tree = unless_failed.enter_context(making)
            output.say(chosen.story)
            if chosen.warning:
                output.problem("warning", chosen.warning)
        record = worktree.require_record(tree)
        record.agent = record.agent if no_launch else agent.name
        ready.prepare(repository, tree, ready.Choices(trust, setup, approve_setup), dialogue)
        if handover:
            record.handoff = handover.seed(agent, tree, manifest, [*arguments])
            record.agent = agent.name
            tree.save()
        if plan:
            connection.bind(tree.checkout, plan, by="up")
        if earlier and earlier.manifest.id == manifest.id:
            from wind.worktrees.down import outcomes

            outcomes.reopen(repository, tree, earlier)

    where = f"{tree.root} (WIND_PORT={record.port})" if record.port else tree.root
    connect.announce(f"{headline} {name} in {where}", manifest, plan.warning if plan else None)
    is_silenced = warn_of_silenced_hooks(agent, tree.checkout)
    flush.warn_of_held_up()
    if no_launch:
        click.echo(bytes(tree.root))
        return
    command = [program, *_arguments(agent, tree, [*arguments], resumed)]
    if detach:
        running.in_tmux(agent, command, repository, tree)
        return
    waits = locations.is_ci() if wait is None else wait
    with tmux.recording_pane(tree.git_dir):
        status = running.in_foreground(
            agent, command, repository, tree, waits=waits, is_silenced=is_silenced
        )
    sys.exit(status)


def _arguments(agent: Agent, tree: Worktree, typed: list[str], resumed: str | None) -> list[str]:
    """Build the agent's arguments. Its first launch after a hand-off takes that up."""
    handoff = worktree.require_record(tree).handoff
    if not handoff or handoff.launched:
        return agent.arguments(typed, resumed)
    if handoff.agent != agent.name:
        output.say(f"The hand-off was written for {handoff.agent}, so this starts without it.")
        return agent.arguments(typed, resumed)
    handoff.launched = True
    tree.save()
    return agent.arguments(
        [*filter(None, [handoff.prompt]), *typed], resumed or handoff.conversation
    )


def _default_agent(settings: config.Config, no_launch: bool) -> str:
    """Pick the configured agent. With --no-launch, prefer a chosen one to hooking another."""
    chosen = [agent.name for agent in choices.chosen()] if no_launch else []
    return settings.agent if settings.agent in chosen or not chosen else chosen[0]


def _implied_name(repository: Repository, pr: int | None, issue: int | None) -> str:
    if pr or issue:
        return f"pr-{pr}" if pr else f"issue-{issue}"
    here = worktree.here(repository)
    if here is None or here.record is None:
        raise click.UsageError("Missing argument 'NAME', as in: wind up fix-login")
    return here.name


def _resumed(
    repository: Repository,
    name: str,
    tree: Worktree | None,
    settings: config.Config,
    agent_name: str | None,
) -> tuple[str, str, Manifest | None]:
    """Return the agent that had the last conversation, its id, and its session if known."""
    from wind.worktrees.up import resume

    manifest = tree.checkout.manifest() if tree else None
    root = tree.root if tree else location.free_path(repository, settings.worktrees.location, name)
    handoff = tree.record.handoff if tree and tree.record else None
    session = manifest.id if manifest else None
    return resume.last_conversation(name, root, session, agent_name, handoff)


def _reopen(repository: Repository, tree: Worktree, base: str | None) -> None:
    if base is not None:
        output.say(f"{tree.name} exists already, so --base changes nothing.")
    if tree.missing:
        worktree.require_not_moved(repository, tree)
        create.restore(tree, worktree.require_record(tree))
        output.say("Its folder had been deleted, so it is checked out again.")
