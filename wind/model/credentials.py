"""One token for each server that the person has signed in to."""

import shlex
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct, field

from wind.util import files, formats, paths
from wind.util.errors import BadToken, WindError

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


def logins() -> list[Login]:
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
        servers = [other for other in logins() if other.url != url] + ([login] if login else [])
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
