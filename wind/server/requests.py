"""Reading a request's parts, refusing what is malformed or too large."""

from collections.abc import AsyncIterator
from typing import TypeVar

import anyio
import msgspec
from starlette.requests import ClientDisconnect, Request

from wind.errors import Refused, TooLarge

MAX_JSON_BYTES = 16_000_000
SILENCE_SECONDS = 60

T = TypeVar("T")


async def body(request: Request, kind: type[T]) -> T:
    _check_size(count(request.headers.get("Content-Length"), "Content-Length", 0))
    received = bytearray()
    async for piece in pieces(request):
        received += piece
        _check_size(len(received))
    try:
        return msgspec.json.decode(received, type=kind)
    except (ValueError, RecursionError) as error:
        raise Refused(f"the request is not valid: {error}", hint="see docs/api.md") from None


async def pieces(request: Request) -> AsyncIterator[bytes]:
    """A sender that falls silent is let go, so that it holds nobody's place."""
    stream = request.stream()
    while True:
        with anyio.move_on_after(SILENCE_SECONDS) as waiting:
            piece = await anext(stream, None)
        if waiting.cancelled_caught:
            raise ClientDisconnect
        if piece is None:
            return
        yield piece


def count(text: str | None, name: str, default: int) -> int:
    if text is None:
        return default
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise Refused(f"{name} must be a whole number", hint="see docs/api.md")
    return int(text)


def _check_size(size: int) -> None:
    if size > MAX_JSON_BYTES:
        limit = MAX_JSON_BYTES // 10**6
        raise TooLarge(f"the request is larger than {limit} MB", hint="see docs/api.md")
