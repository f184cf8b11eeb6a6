"""`wind serve` and `wind admin`: what runs beside a team's store."""

import os
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import click

from wind import credentials, paths
from wind.cli import output
from wind.errors import WindError

if TYPE_CHECKING:
    from wind.store.database import Store

DEFAULT_PORT = 9463


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=DEFAULT_PORT,
    show_default=True,
    help="Its port.",
)
def serve(host: str, port: int) -> None:
    """Run a team's server, on the store in WIND_HOME."""
    from wind.server import run
    from wind.store import accounts

    store = _store()

    def ready(url: str) -> None:
        output.say(f"Serving {store.folder} at {url}")
        if not credentials.is_loopback(urlsplit(url).hostname or ""):
            output.say("This is plain HTTP: put a proxy with TLS in front of it.")
        if not accounts.anyone(store):
            output.say("Nobody can sign in yet. Make a token: wind admin add-user EMAIL --admin")
            output.say(f"Then, on that person's machine: wind auth login {url}")

    run.serve(store, host, port, ready)


@click.group()
def admin() -> None:
    """Manage a server, from beside its store."""


@admin.command("add-user")
@click.argument("email")
@click.option("--org", metavar="NAME", help="The organization; made if it is new.")
@click.option("--admin", "is_admin", is_flag=True, help="Make them its admin.")
def add_user(email: str, org: str | None, is_admin: bool) -> None:
    """Add a member, and print their token.

    The token is shown this once. For someone who is a member already, it makes one more.
    """
    from wind.store import accounts

    output.result(accounts.add_user(_store(), email, org, admin=is_admin))
    output.say("This token is shown once. Sign in with it: wind auth login URL", dim=True)


@admin.group()
def project() -> None:
    """A project's settings. A project is a repository."""


@project.command("set")
@click.argument("name", metavar="PROJECT")
@click.option(
    "--retain",
    type=click.Choice(["none", "all"]),
    required=True,
    help="none keeps status and counts, and no text.",
)
@click.option("--org", metavar="NAME", help="The organization, if there are several.")
def set_project(name: str, retain: str, org: str | None) -> None:
    """Set what is kept of PROJECT from now on.

    PROJECT is the repository as traces name it, such as github.com/team/app.
    """
    from wind.store import upkeep

    known = upkeep.set_retention(_store(), name, org, retain=retain == "all")
    kept = "everything" if retain == "all" else "status and counts only; what it has already stays"
    output.say(f"From now on, {name} retains {kept}.")
    if not known:
        hint = "check that it is spelt as `metadata.repository` in `wind show --json`"
        output.problem("warning", "nothing has come from a project of that name yet", hint)


@admin.command()
def reindex() -> None:
    """Rebuild the search index from the stored transcripts.

    Turn records, searches and notes cannot be derived, and are left alone.
    """
    from wind.store import upkeep

    store = _store()
    outcomes = []
    with output.progress(upkeep.count_traces(store), "Indexing") as advance:
        for outcome in upkeep.reindex(store):
            outcomes.append(outcome)
            advance(1)
    output.say(f"Indexed {output.plural(outcomes.count(None), 'trace')}.")
    if unread := ", ".join(filter(None, outcomes)):
        raise WindError(f"these could not be read: {unread}", hint="restore them from a backup")


def _store() -> "Store":
    from wind.store.database import Store

    for name in ("WIND_DATABASE_URL", "WIND_BLOB_URL"):
        if os.environ.get(name):  # Passing over it would put a team's traces where nobody looks.
            raise WindError(f"{name} is set, and this wind has only its own store", hint="unset it")
    return Store(paths.store())
