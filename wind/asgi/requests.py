"""Reads a request's parts, refusing what is malformed or too large."""

from typing import TypeVar

import msgspec
from starlette.requests import Request

from wind.util.errors import Refused, TooLarge

MAX_JSON_BYTES = 16_000_000

T = TypeVar("T")


async def body(request: Request, kind: type[T], limit: int = MAX_JSON_BYTES) -> T:
    _check_size(count(request.headers.get("Content-Length"), "Content-Length", 0), limit)
    received = bytearray()
    async for piece in request.stream():
        received += piece
        _check_size(len(received), limit)
    try:
        return msgspec.json.decode(received, type=kind)
    except (ValueError, RecursionError) as error:
        raise Refused(f"the request is not valid: {error}", hint="see docs/api.md") from None


def count(text: str | None, name: str, default: int) -> int:
    if text is None:
        return default
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise Refused(f"{name} must be a whole number", hint="see docs/api.md")
    return int(text)


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(f"the request is larger than {limit / 10**6:g} MB", hint="see docs/api.md")
