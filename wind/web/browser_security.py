"""CSRF tokens and the CSP, which keep other sites and transcripts from acting as the reader."""

import base64
import hashlib
import hmac
import re
from urllib.parse import parse_qsl

from starlette.requests import Request

from wind.util.errors import Forbidden, Refused, TooLarge

MAX_FORM_BYTES = 16_000
MAX_RATES_FORM_BYTES = 400_000  # It holds a whole file.
MAX_FORM_FIELDS = 20

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
)
HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}

# A browser reads `//host` and `/\host` as another site, and `..` would climb out of a prefix.
_LOCAL_PATH = re.compile(r"(?:/[\w-]+)*/?(?:\?[\w%&=+.~*-]*)?(?:#[\w-]*)?", re.ASCII)


def local_path(typed: str) -> str:
    return typed if typed.startswith("/") and _LOCAL_PATH.fullmatch(typed) else "/"


def form_key(secret: str) -> str:
    """Derive a form's CSRF token from a cookie, so that no replica has to store it."""
    return hmac.new(secret.encode(errors="replace"), b"form", hashlib.sha256).hexdigest()


def derived_secret(cookie: str, purpose: str, fields: dict[str, str]) -> str:
    """Derive a secret from a form as it was sent, so that sending it again makes nothing new.

    It takes the browser's cookie, and the form's random `once`, which only that browser was given.
    """
    sent = repr([purpose, sorted(fields.items())]).encode(errors="replace")
    digest = hmac.digest(cookie.encode(errors="replace"), sent, hashlib.sha256)
    return base64.urlsafe_b64encode(digest).decode().rstrip("=")


def same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), wanted.encode(errors="replace"))


async def form(request: Request, secret: str) -> dict[str, str]:
    """Read a form's fields, refusing it unless its CSRF token matches the cookie `secret`."""
    received = bytearray()
    limit = MAX_RATES_FORM_BYTES if request.url.path.endswith("/rates") else MAX_FORM_BYTES
    async for piece in request.stream():
        received += piece
        if len(received) > limit:
            raise TooLarge("that form is too large", hint="go back and shorten it")
    try:
        fields = dict(parse_qsl(received.decode(errors="replace"), max_num_fields=MAX_FORM_FIELDS))
    except ValueError:
        raise Refused("that form has too many fields", hint="go back and reload") from None
    # A neighbouring port or subdomain can plant a cookie, and so know its CSRF token.
    ours = request.headers.get("sec-fetch-site", "same-origin") == "same-origin"
    if not (ours and secret and same(fields.get("key", ""), form_key(secret))):
        raise Forbidden("that form has expired", hint="go back, reload the page and try again")
    return fields
