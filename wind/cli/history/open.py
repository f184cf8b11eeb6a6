"""`wind open`, and the hidden `wind viewer`."""

import os
import sys
from contextlib import suppress
from functools import partial
from urllib.parse import urlencode

import click

from wind.capture.searches import callers
from wind.cli import output
from wind.cli.history import reading
from wind.model.api import OutcomeReport
from wind.model.manifest import Checkout, Manifest
from wind.model.records import LOCAL
from wind.stream import choose
from wind.stream.base import Stream
from wind.stream.history import History
from wind.util import log, paths
from wind.util.errors import Unavailable, WindError


@click.command("open")
@click.argument("trace", required=False)
@click.option("--print", "only_print", is_flag=True, help="Print the URL, and open no browser.")
@click.option("--stop", is_flag=True, help="Stop the local store's viewer.")
@output.stream_option
def open_(trace: str | None, only_print: bool, stop: bool, stream: str | None) -> None:
    """Read this worktree's session in a browser.

    Elsewhere it opens the list of sessions, and with TRACE that transcript. The browser is signed
    in on the way. A server's printed URL is plain, and can be shared. For the local store, wind
    starts a viewer on 127.0.0.1, which stops after an idle hour; its URL signs in once.
    """
    from wind.web import launcher

    if stop:
        output.say("The viewer is stopping." if launcher.stop() else "No viewer is running.")
        return
    who = callers.in_shell()
    history = reading.history(stream, who)
    source, path = _destination(who, history, trace)
    if trace is None and not history.failed:
        reading.mention_other(source, stream)
    browses = not only_print and _has_screen()
    if source.name == LOCAL:
        url = link = _signing_in(launcher.ensure(), _local_code(), path)
    else:
        url = link = source.name + path
        if browses and who.session is None:  # A login would show an agent more than it may read.
            with suppress(WindError):
                link = _signing_in(source.name, _server_code(source.name), path)
    if browses and _browse(link):
        output.say(f"Opened {choose.describe(source.name)} in your browser.")
        return
    if not only_print:
        output.say("No browser could be started, so open this yourself:")
    output.result(url)


@click.command(hidden=True)
def viewer() -> None:
    """Serve the local store's pages until they are idle."""
    from wind.web import viewer

    viewer.serve(lambda: click.echo("The viewer is running. Sign in to it with: wind open"))


def _destination(who: callers.Caller, history: History, trace: str | None) -> tuple[Stream, str]:
    if trace:
        source, found = history.find(trace)
        return source, f"/traces/{found.document['id']}"
    manifest = who.session or (who.checkout.manifest() if who.checkout else None)
    session = manifest.id if manifest and manifest.stream == history.names[0] else None
    if session or history.is_combined:
        try:
            pages = history.ask(lambda one: one.traces(session=session, limit=1, offset=0))
        except Unavailable as error:
            output.problem("warning", str(error), error.hint)
        else:
            source, page = next((pair for pair in pages if pair[1]), pages[0])
            if source.name != history.names[0] and not (session and page):
                return source, "/"
            if session and not page:
                output.say(
                    "This session has no trace yet. One comes when a conversation has ended."
                )
            elif session and manifest and who.checkout and not who.session:
                report = partial(_report_commits, source, manifest, who.checkout)
                log.best_effort("own commits", report)
            return source, f"/sessions/{session}" if session else "/"
    return history.ask(lambda one: None)[0][0], f"/sessions/{session}" if session else "/"


def _report_commits(source: Stream, manifest: Manifest, checkout: Checkout) -> None:
    """Bring the page's commits up to date. `wind down` reports them too, so none is spooled."""
    from wind.capture import notes

    if source.name == manifest.stream and (commits := notes.commits_now(checkout.root)):
        session = notes.stored_sessions(manifest, checkout.root, is_stored=True)[0]
        source.set_outcome(OutcomeReport("commits", session, None, "", commits=commits))


def _signing_in(site: str, code: str, path: str) -> str:
    return f"{site}/sign-in?{urlencode({'code': code, 'next': path}, safe='/')}"


def _local_code() -> str:
    from wind.store import access, database
    from wind.store.accounts import logins

    return logins.make_code(database.Store(paths.store()), access.LOCAL_PERSON)


def _server_code(url: str) -> str:
    return choose.open_server(url, None).sign_in_code()


def _has_screen() -> bool:
    """Tell whether a browser can open a window. If not, Python would start one in this terminal."""
    named = ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")
    return sys.platform == "darwin" or any(map(os.environ.get, named))


def _browse(url: str) -> bool:
    import webbrowser

    return webbrowser.open(url)
