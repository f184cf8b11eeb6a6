"""`wind serve`."""

from urllib.parse import urlsplit

import click

from wind.cli import output
from wind.model import credentials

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
    """Run a team's server.

    Its store is in WIND_HOME, or where WIND_DATABASE_URL (PostgreSQL) and WIND_BLOB_URL (S3) say.
    """
    from wind.asgi import run
    from wind.server import app
    from wind.store import configured
    from wind.store.accounts import membership

    store = configured.open_store()

    def ready(url: str) -> None:
        output.say(f"Serving at {url} from {store.engine.name} and {store.blobs.name}")
        if not credentials.is_loopback(urlsplit(url).hostname or ""):
            output.say("This is plain HTTP: put a proxy with TLS in front of it.")
        if not membership.anyone(store):
            output.say("Nobody can sign in yet. Make a token: wind admin add-user EMAIL --admin")
            output.say(
                f"Then sign in with it, in a browser at {url} or with: wind auth login {url}"
            )

    run.serve(app.create(store), host, port, ready)
