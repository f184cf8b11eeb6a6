"""Which proxy a request goes through, from the usual variables or macOS's settings.

httpx's own reading sends loopback to the proxy, and fails on everyday NO_PROXY entries.
"""

import ipaddress
import re
import socket
import urllib.request
from contextlib import suppress
from urllib.parse import urlsplit

from wind.util.errors import Unavailable

# Desktops write `socks://` for SOCKS 5.
_SCHEMES = {"http": "http", "https": "https"} | dict.fromkeys(
    ("socks", "socks5", "socks5h"), "socks5"
)
_NAME_AND_PORT = re.compile(r"(\[.*\]|[^:]*):(\d{1,5})")

Address = ipaddress.IPv4Address | ipaddress.IPv6Address


def for_url(url: str) -> str | None:
    """Give the URL of the proxy for `url`, or None where it is reached directly."""
    parts = urlsplit(url)
    host = (parts.hostname or "").rstrip(".")
    port = parts.port or (443 if parts.scheme == "https" else 80)
    settings = urllib.request.getproxies()
    kind = next((kind for kind in (parts.scheme, "all") if settings.get(kind, "").strip()), None)
    if kind is None or _is_this_machine(host):
        return None
    entries = re.split(r"[\s,;]+", settings.get("no", "").lower())
    if any(_exempts(entry, host, port) for entry in entries):
        return None
    if urllib.request.proxy_bypass(host):  # macOS's own list of exceptions.
        return None
    return _proxy_url(settings[kind].strip(), f"{kind.upper()}_PROXY")


def _is_this_machine(host: str) -> bool:
    if address := _address(host):
        return address.is_loopback or address.is_unspecified
    return f".{host}".endswith((".localhost", ".localhost.localdomain"))


def _address(host: str) -> Address | None:
    """Read an address in any spelling that connects, such as 127.1 or ::ffff:127.0.0.1."""
    with suppress(ValueError):
        address = ipaddress.IPv6Address(host)
        return address.ipv4_mapped or address
    with suppress(OSError, ValueError):
        return ipaddress.IPv4Address(socket.inet_aton(host))
    return None


def _exempts(entry: str, host: str, port: int) -> bool:
    """Match one entry of NO_PROXY. One that means nothing matches nothing."""
    name = entry.rpartition("://")[2].rstrip("/")
    if with_port := _NAME_AND_PORT.fullmatch(name):
        if int(with_port[2]) != port:
            return False
        name = with_port[1]
    if name == "*":
        return True
    if address := _address(host):
        with suppress(ValueError):
            return address in ipaddress.ip_network(re.sub(r"[][]", "", name), strict=False)
        return name.endswith(".*") and host.startswith(name[:-1])
    domain = name.lstrip("*").strip(".")
    return bool(domain) and f".{host}".endswith(f".{domain}")


def _proxy_url(value: str, variable: str) -> str:
    """Check and normalize a proxy's URL. No message quotes it, since it can hold a password."""
    hint = "give it as http://HOST:PORT or socks5://HOST:PORT, with any password percent-encoded"
    scheme, _, rest = value.partition("://") if "://" in value else ("http", "", value)
    if scheme.lower() in ("socks4", "socks4a"):
        raise Unavailable(f"{variable} names a SOCKS 4 proxy, which wind cannot use", hint=hint)
    with suppress(KeyError, ValueError):
        parts = urlsplit(f"{_SCHEMES[scheme.lower()]}://{rest}")
        if parts.hostname and parts.port != 0 and "@" not in rest.removeprefix(parts.netloc):
            return f"{parts.scheme}://{parts.netloc}"
    raise Unavailable(f"{variable} is not a proxy's URL", hint=hint)
