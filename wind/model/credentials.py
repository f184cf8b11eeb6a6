"""One token for each server that the person has signed in to, from a file or from WIND_TOKEN."""

import os
import re
import shlex
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct, field

from wind.util import files, formats, paths
from wind.util.errors import BadToken, WindError

TOKEN_VARIABLE = "WIND_TOKEN"
DEFAULT_PORTS = {"http": 80, "https": 443}


class Login(Struct):
    url: str
    account: str
    organization: str
    token: str

    def __repr__(self) -> str:
        return f"Login({self.url!r}, {self.account!r})"


class _File(Struct):
    version: int = 1
    servers: list[Login] = field(default_factory=list)  # The latest sign-in comes last.


class _Issuer(Struct):
    """Whose the token in WIND_TOKEN is, so that it goes to no other server."""

    url: str
    account: str
    organization: str
    version: int = 1


def logins() -> list[Login]:
    """List the logins, the latest last. WIND_TOKEN replaces the saved one for its server."""
    login = from_variable()
    return [*(x for x in saved() if x.url != login.url), login] if login else saved()


def variable_token() -> str:
    return os.environ.get(TOKEN_VARIABLE, "").strip()


def from_variable() -> Login | None:
    """Return the login of WIND_TOKEN, once a server has accepted it."""
    if not (token := variable_token()):
        return None
    issuer = formats.read_json(_issuer_path(token), _Issuer, hint="delete it")
    return Login(issuer.url, issuer.account, issuer.organization, token) if issuer else None


def remember_issuer(login: Login) -> None:
    issuer = _Issuer(login.url, login.account, login.organization)
    formats.write_json(_issuer_path(login.token), issuer)


def _issuer_path(token: str) -> Path:
    import hashlib  # Slow to load, and most commands have no WIND_TOKEN.

    digest = hashlib.sha256(token.encode(errors="replace")).hexdigest()
    return paths.home() / "issuers" / f"{digest[:16]}.json"


def is_token(text: str) -> bool:
    return bool(re.fullmatch(r"[\w.~+/=-]+", text, re.ASCII))


def saved() -> list[Login]:
    hint = "delete it, then sign in again with `wind auth login URL`"
    return (formats.read_toml(paths.credentials(), _File, hint=hint) or _File()).servers


def login_command(url: str) -> str:
    insist = ["--allow-http"] if travels_in_clear(url) else []
    return shlex.join(["wind", "auth", "login", url, *insist])


def require(url: str) -> Login:
    for login in logins():
        if login.url == url:
            return login
    raise BadToken(f"you are not signed in to {url}", hint=f"run: {login_command(url)}")


def replace(url: str, login: Login | None) -> None:
    import toml

    with files.holding(paths.home() / ".credentials.lock"):
        servers = [other for other in saved() if other.url != url] + ([login] if login else [])
        text = toml.dumps(msgspec.to_builtins(_File(servers=servers)))
        files.write(paths.credentials(), text.encode())


def server_url(typed: str) -> str:
    """Normalize a server's URL, so that its token is found for it and for no other."""
    hint = "give it as https://wind.example.com, with no password or query"
    try:
        parts = urlsplit(typed.strip())
        host, port = parts.hostname, parts.port
    except ValueError:
        raise WindError("that is not a server's URL", hint=hint) from None
    odd = parts.username is not None or parts.query or parts.fragment or not typed.isprintable()
    if parts.scheme not in DEFAULT_PORTS or not host or odd:
        raise WindError("that is not a server's URL", hint=hint)
    address = f"[{host}]" if ":" in host else host
    if port not in (None, DEFAULT_PORTS[parts.scheme]):
        address += f":{port}"
    return f"{parts.scheme}://{address}{parts.path.rstrip('/')}"


def is_loopback(host: str) -> bool:
    import ipaddress

    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def travels_in_clear(url: str) -> bool:
    parts = urlsplit(url)
    return parts.scheme == "http" and not is_loopback(parts.hostname or "")
