"""`wind auth`."""

import re
import sys
from typing import TYPE_CHECKING

import click

from wind.cli import output
from wind.model import credentials
from wind.model.api import INVITATION_PREFIX, TOKEN_ID_LENGTH, TokenInfo
from wind.model.credentials import Login
from wind.model.records import LOCAL
from wind.util.errors import WindError

if TYPE_CHECKING:
    from wind.stream.http import HttpStream

STATUS_SECONDS = 5
_JOIN_PATH = "/join?invitation="

yes_option = click.option("--yes", is_flag=True, help="Do not ask, even if it locks someone out.")


@click.group()
def auth() -> None:
    """Sign in to a team's server, or out of it."""


@auth.command()
@click.argument("url")
@click.option("--allow-http", is_flag=True, help="Accept plain http:// beyond this machine.")
def login(url: str, allow_http: bool) -> None:
    """Sign in to the server at URL.

    The token comes from a prompt, or from stdin. A new member gives their invitation instead, or
    its link, and the token is made here.
    """
    from wind.stream.http import HttpStream

    url, _, invitation = url.partition(_JOIN_PATH)
    url = credentials.server_url(url)
    if credentials.travels_in_clear(url) and not allow_http:
        raise WindError(
            f"over {url} your token and your traces would travel unencrypted",
            hint="use https://, or insist with --allow-http",
        )
    token = invitation or _read_token().rpartition(_JOIN_PATH)[2]
    if not credentials.is_token(token):
        raise WindError("that is not a token", hint="give just the token, or the invitation")
    if token.startswith(INVITATION_PREFIX):
        credentials.saved()  # An invitation works once, so a broken file must stop us before it.
        token = HttpStream(url, token).join(token)
    account = HttpStream(url, token).account()
    credentials.replace(url, Login(url, account.email, account.organization, token))
    output.say(f"Signed in to {url} as {account.email} ({account.organization}).")
    output.say("Nothing is sent yet: `wind up` asks once for each repository.", dim=True)


@auth.command()
@output.json_option
def status(as_json: bool) -> None:
    """Show where you are signed in, and check each token."""
    from wind.stream.http import HttpStream

    rows = []
    for one in credentials.logins():
        try:
            HttpStream(one.url, one.token, STATUS_SECONDS).account()
            problem = None
        except WindError as error:
            problem = str(error)
        who = {"url": one.url, "account": one.account, "organization": one.organization}
        rows.append({**who, "ok": problem is None, "problem": problem})
    if as_json:
        output.emit_json(rows)
    for row in [] if as_json else rows:
        state = row["problem"] or "the token is good"
        output.result(f"{row['url']}: {row['account']} ({row['organization']}); {state}")
    if not rows:
        output.say("Not signed in. Traces go to your local store; `wind auth login URL` signs in.")
    if not rows or not all(row["ok"] for row in rows):
        sys.exit(1)


@auth.command()
@click.argument("url", required=False)
def logout(url: str | None) -> None:
    """Forget the token for URL, or for the server you last signed in to."""
    known = [one.url for one in credentials.saved()]
    url = credentials.server_url(url) if url else next(reversed(known), None)
    if url not in known:
        output.say("You are not signed in there." if url else "You are not signed in.")
        return
    credentials.replace(url, None)
    output.say(f"Signed out of {url}. Its traces wait in the spool until you sign in again.")


@auth.command()
@output.stream_option
@output.json_option
def tokens(stream: str | None, as_json: bool) -> None:
    """List your tokens; for an admin, the organization's."""
    show_tokens(_server(stream).tokens(), as_json)


@auth.command()
@click.argument("token_id", metavar="ID")
@output.stream_option
@yes_option
def revoke(token_id: str, stream: str | None, yes: bool) -> None:
    """Revoke a token, by the id that `wind auth tokens` shows."""
    if not re.fullmatch(f"[0-9a-f]{{{TOKEN_ID_LENGTH}}}", token_id):  # It may be the token itself.
        raise WindError("that is not a token's id", hint="run: wind auth tokens")
    server = _server(stream)
    confirm_revoking(server.tokens(), token_id, yes=yes)
    server.revoke(token_id)
    output.say(f"Revoked token {token_id}.")


def confirm_revoking(listed: list[TokenInfo], token_id: str, *, yes: bool) -> None:
    """Warn of a lock-out, and ask on a terminal. A script that revokes must not be held up."""
    warnings = [text for one in listed if one.id == token_id for text in one.warnings(listed)]
    for text in warnings:
        output.problem("warning", text)
    if warnings and not yes and sys.stdin and sys.stdin.isatty():
        click.confirm("Revoke it?", abort=True, err=True)


def show_tokens(found: list[TokenInfo], as_json: bool) -> None:
    if as_json:
        output.emit_json(found)
        return
    rows = []
    for one in found:
        label = f"{one.label} (this one)".strip() if one.current else one.label
        rows.append([one.id, one.owner, one.created_at[:10], one.used_on or "never", label])
    output.table(["ID", "OWNER", "MADE", "LAST USED", "LABEL"], rows)


def _read_token() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("Token or invitation", hide_input=True, err=True)).strip()
    return sys.stdin.buffer.read(4096).decode("utf-8-sig", "replace").strip()


def _server(typed: str | None) -> "HttpStream":
    from wind.stream import choose

    url = choose.for_reading(typed, None)
    if url == LOCAL:
        raise WindError("the local store has no tokens", hint="sign in: wind auth login URL")
    return choose.open_server(url, None)
