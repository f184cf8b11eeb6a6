"""`wind connect` and `wind disconnect`, and what `wind up` shares with them."""

import click

from wind import git
from wind.agents import registry
from wind.cli import output
from wind.cli.upkeep import setup
from wind.model import config
from wind.model.credentials import Login
from wind.model.manifest import Checkout, Manifest
from wind.model.records import LOCAL
from wind.stream import choose
from wind.util import locations
from wind.util.errors import WindError
from wind.worktrees import connection

private_option = click.option(
    "--private", is_flag=True, help="On a server, let only you read the session."
)


background_option = click.option(
    "--allow-background/--no-allow-background",
    default=None,
    help="Send the server even conversations whose daemon hides WIND_TRACE.",
)


live_option = click.option(
    "--live/--no-live",
    default=None,
    help="Send a server each turn as it ends, not just the ended conversation.",
)


@click.command()
@click.argument("session", required=False)
@click.option("--repo", is_flag=True, help="Every worktree of this clone, present and future.")
@click.option(
    "--agent",
    "agents",
    type=click.Choice(registry.NAMES),
    multiple=True,
    help="Add hooks to this agent; may be repeated.",
)
@private_option
@background_option
@live_option
@output.stream_option
def connect(
    session: str | None,
    repo: bool,
    agents: tuple[str, ...],
    private: bool,
    allow_background: bool | None,
    live: bool | None,
    stream: str | None,
) -> None:
    """Capture the conversations in this checkout.

    Starts a new session, or joins SESSION. With --repo, each worktree of the clone gets a session
    of its own. A conversation that is running here now is captured from its start.
    """
    if repo and session:
        raise click.UsageError(
            "--repo gives each worktree its own session, so it takes no SESSION."
        )
    checkout = Checkout.require()
    config.load()
    options = connection.Options(
        stream, session, private, allow_background=allow_background, live=live
    )
    if repo:
        _connect_clone(checkout, options, agents)
        return
    if manifest := checkout.manifest():
        manifest = connection.reopen(checkout.manifest_path, manifest, options)
        setup.prepare_agents(checkout, agents)
        announce(f"Already connected to session {manifest.id}.", manifest)
    else:
        title = git.branch(checkout.root) or checkout.root.name
        plan = connection.plan(checkout, title, options, ask)
        setup.prepare_agents(checkout, agents)
        connection.bind(checkout, plan, by="connect")
        announce(f"Connected to session {plan.manifest.id}.", plan.manifest, plan.warning)
        output.say("A conversation that is running here now is captured with its earlier part.")
    if not checkout.clone_manifest_path.exists():
        output.say(
            "This covers no other worktree, such as one from `claude --worktree`."
            " For them all: wind connect --repo",
            dim=True,
        )


def _connect_clone(
    checkout: Checkout, options: connection.Options, agents: tuple[str, ...]
) -> None:
    if existing := checkout.clone_manifest():
        plan = connection.replan_clone(checkout, existing, options)
    else:
        plan = connection.plan(checkout, checkout.root.name, options, ask)
    setup.prepare_agents(checkout, agents)
    earlier = connection.bind_clone(checkout, plan)
    announce("Connected every worktree of this clone, present and future.", plan.manifest)
    output.say("A conversation that is running in one now is captured with its earlier part.")
    for one in earlier:
        own = one.manifest()
        if own and (own.stream, own.visibility) != (plan.manifest.stream, plan.manifest.visibility):
            output.problem(
                "warning",
                f"{one.root} was connected before, and still sends to"
                f" {choose.describe(own.stream)} with the visibility {own.visibility}",
                "to change that, run `wind disconnect` and `wind connect` there",
            )


@click.command()
@click.option("--repo", is_flag=True, help="Every worktree of this clone, present and future.")
def disconnect(repo: bool) -> None:
    """Stop capturing in this checkout.

    What running conversations have stored is withdrawn, and undelivered traces move to your local
    store.
    """
    from wind.cli.upkeep import flush

    checkout = Checkout.require()
    affected = connection.checkouts(checkout.common_dir) if repo else [checkout]
    was_connected = any(one.is_connected for one in affected)
    was_connected |= repo and checkout.clone_manifest_path.exists()
    moved = connection.disconnect_clone(checkout) if repo else connection.disconnect(checkout)
    if not (was_connected or moved):
        output.say(f"This {'clone' if repo else 'checkout'} is not connected.")
        return
    where = "in any worktree of this clone" if repo else "here"
    output.say(f"Disconnected. Nothing more is captured {where}, a running conversation included.")
    output.say("What one had stored while running is withdrawn.")
    output.say(f"{output.plural(moved, 'undelivered trace')} moved to your local store.")
    if checkout.clone_manifest_path.exists():
        output.say("Its other worktrees stay connected, until: wind disconnect --repo", dim=True)
    flush.warn_of_held_up(even_if_sending=True)


def ask(login: Login) -> bool:
    return output.confirm(
        f"Send this repository's traces to {login.url} as {login.account}?"
        " If not, they stay on this machine",
        without_terminal=WindError(
            "this repository has not sent traces to a server before, and there is no terminal"
            " to ask on",
            hint=f"add --stream {login.url}, or --stream local",
        ),
    )


def say_if_live(manifest: Manifest) -> None:
    if manifest.live and manifest.stream != LOCAL:
        output.say("This is live: each turn goes there as it ends. To stop that, use --no-live.")


def announce(headline: str, manifest: Manifest, warning: str | None = None) -> None:
    output.say(headline, bold=True)
    if locations.tracing_is_off():
        output.say("WIND_TRACE is off, so nothing is captured while it is set.")
        return
    output.say("wind captures, with secrets removed: conversations, git log, identity and billing.")
    output.say("That includes the names of uncommitted files, for a hand-off.")
    if manifest.stream == LOCAL:
        output.say("They stay in your local store, on this machine. Only you can read them.")
    else:
        readers = "Only you" if manifest.visibility == "private" else "Your whole organization"
        output.say(f"They go to {manifest.stream} as {manifest.account}. {readers} can read them.")
        say_if_live(manifest)
        if manifest.allow_background:
            output.say("So do background conversations, which cannot see WIND_TRACE=off.")
    if warning:
        output.problem("warning", warning)
