"""`wind connect` and `wind disconnect`, and what `wind up` shares with them."""

import click

from wind import config, git, lookup
from wind.cli import output, setup
from wind.credentials import Login
from wind.errors import WindError
from wind.manifest import Checkout, Manifest
from wind.records import LOCAL
from wind.worktrees import connection

private_option = click.option(
    "--private", is_flag=True, help="On a server, let only you read the session."
)


@click.command()
@click.argument("session", required=False)
@private_option
@output.stream_option
def connect(session: str | None, private: bool, stream: str | None) -> None:
    """Capture the conversations in this checkout.

    Starts a new session, or joins SESSION. A conversation that is running here now is captured
    from its start.
    """
    checkout = Checkout.require()
    config.load()
    wish = connection.Wish(stream, session, private)
    manifest = checkout.manifest()
    if manifest:
        connection.require_same(manifest, wish)
        setup.prepare_agents(checkout)
        announce(f"Already connected to session {manifest.id}.", manifest)
        return
    title = git.branch(checkout.root) or checkout.root.name
    plan = connection.plan(checkout, title, wish, ask)
    setup.prepare_agents(checkout)
    connection.bind(checkout, plan, by="connect")
    announce(f"Connected to session {plan.manifest.id}.", plan.manifest, plan.warning)
    output.say("A conversation that is running here now is captured with its earlier part.")


@click.command()
def disconnect() -> None:
    """Stop capturing in this checkout.

    Running conversations are not captured, and undelivered traces move to your local store.
    """
    from wind.cli import flush

    checkout = Checkout.require()
    was_connected = checkout.manifest_path.exists()
    moved = connection.disconnect(checkout)
    if not (was_connected or moved):
        output.say("This checkout is not connected.")
        return
    output.say("Disconnected. Nothing more is captured here, a running conversation included.")
    output.say(f"{output.plural(moved, 'undelivered trace')} moved to your local store.")
    flush.warn_of_held_up()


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


def announce(headline: str, manifest: Manifest, warning: str | None = None) -> None:
    output.say(headline, bold=True)
    if lookup.tracing_is_off():
        output.say("WIND_TRACE is off, so nothing is captured while it is set.")
        return
    output.say("wind captures, with secrets removed: conversations, git log, identity and billing.")
    if manifest.stream == LOCAL:
        output.say("They stay in your local store, on this machine. Only you can read them.")
    else:
        readers = "Only you" if manifest.visibility == "private" else "Your whole organization"
        output.say(f"They go to {manifest.stream} as {manifest.account}. {readers} can read them.")
    if warning:
        output.problem("warning", warning)
