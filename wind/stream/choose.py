"""Chooses and opens the stream that a command means."""

from typing import TYPE_CHECKING

from wind.model import credentials, manifest
from wind.model.manifest import Checkout
from wind.model.records import LOCAL, Descriptor
from wind.stream.base import Stream
from wind.util import paths
from wind.util.errors import BadToken

if TYPE_CHECKING:
    from wind.stream.http import HttpStream


def named(typed: str) -> str:
    return LOCAL if typed == LOCAL else credentials.server_url(typed)


def sign_in_from_variable(typed: str) -> None:
    """Sign in to the server that a person named, if WIND_TOKEN is set and is no other server's."""
    url, token = named(typed), credentials.variable_token()
    if url == LOCAL or not token or credentials.from_variable():
        return
    if not credentials.is_token(token):
        raise BadToken("WIND_TOKEN is not a token", hint="set it to the line that add-user printed")
    if credentials.travels_in_clear(url) and url not in (one.url for one in credentials.saved()):
        raise BadToken(
            f"over {url} WIND_TOKEN and your traces would travel unencrypted",
            hint=f"use https://, or insist with: {credentials.login_command(url)}",
        )
    from wind.stream.http import HttpStream

    try:
        account = HttpStream(url, token).account()
    except BadToken as error:
        raise BadToken(f"WIND_TOKEN: {error}", hint="set it to a token of that server") from None
    credentials.remember_issuer(credentials.Login(url, account.email, account.organization, token))


def for_reading(typed: str | None, checkout: Checkout | None) -> str:
    if typed is not None:
        return named(typed)
    if checkout and (found := checkout.manifest() or manifest.remembered(checkout.common_dir)):
        return found.stream
    logins = credentials.logins()
    return logins[-1].url if logins else LOCAL


def open_stream(
    name: str,
    account: str | None = None,
    *,
    timeout: float | None = None,
    agent_of: Descriptor | None = None,
) -> Stream:
    """Open a stream, only as `account` if given. Each kind is slow to import, so only one is."""
    if name == LOCAL:  # The local store has one reader, so an agent can be shown all of it.
        from wind.stream.local import LocalStream

        local = LocalStream(paths.store())
        local.reread_in_background()
        return local
    server = open_server(name, account, timeout=timeout)
    if agent_of:
        server.read_for(agent_of)
    return server


def open_server(url: str, account: str | None, *, timeout: float | None = None) -> "HttpStream":
    login = credentials.require(url)
    if account not in (None, login.account):
        raise BadToken(
            f"the worktree was connected to {url} as {account}, and you are now {login.account}",
            hint=f"sign in as {account}: {credentials.login_command(url)}",
        )
    from wind.stream.client import SILENCE_SECONDS
    from wind.stream.http import HttpStream

    return HttpStream(url, login.token, timeout or SILENCE_SECONDS)


def describe(name: str) -> str:
    return "your local store" if name == LOCAL else name
