"""Which stream a command means, and opening it."""

from wind import credentials, manifest, paths
from wind.errors import BadToken
from wind.manifest import Checkout
from wind.records import LOCAL
from wind.stream.base import Stream


def named(typed: str) -> str:
    return LOCAL if typed == LOCAL else credentials.server_url(typed)


def for_reading(typed: str | None, checkout: Checkout | None) -> str:
    if typed is not None:
        return named(typed)
    if checkout and (found := checkout.manifest() or manifest.remembered(checkout.common_dir)):
        return found.stream
    logins = credentials.logins()
    return logins[-1].url if logins else LOCAL


def open_stream(name: str, account: str | None = None, *, patience: float | None = None) -> Stream:
    """With `account`, only as that account. Each kind is imported on demand: both are slow to."""
    if name == LOCAL:
        from wind.stream.local import LocalStream

        return LocalStream(paths.store())
    login = credentials.require(name)
    if account not in (None, login.account):
        raise BadToken(
            f"the worktree was connected to {name} as {account}, and you are now {login.account}",
            hint=f"sign in as {account}: {credentials.login_command(name)}",
        )
    from wind.stream.http import SILENCE_SECONDS, HttpStream

    return HttpStream(name, login.token, patience or SILENCE_SECONDS)


def describe(name: str) -> str:
    return "your local store" if name == LOCAL else name
