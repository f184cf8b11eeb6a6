"""Disconnects a client that sends or reads too slowly, so that it blocks nobody else."""

import asyncio
import time

import anyio
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

GRACE_SECONDS = 60
SLOWEST_BYTES_A_SECOND = 10_000
IDLE_SECONDS = 80  # Longer than a connection is kept alive between requests.


class Paced:
    """Middleware that reports a disconnect once a request's body falls below the minimum rate."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        seconds_left: float | None = GRACE_SECONDS  # None once the body is whole.

        async def paced() -> Message:
            nonlocal seconds_left
            if seconds_left is None:
                return await receive()
            began = time.monotonic()
            message: Message = {"type": "http.disconnect"}
            with anyio.move_on_after(seconds_left):
                message = await receive()
            earned = len(message.get("body", b"")) / SLOWEST_BYTES_A_SECOND
            seconds_left = min(seconds_left + earned - (time.monotonic() - began), GRACE_SECONDS)
            if message["type"] == "http.request" and not message.get("more_body"):
                seconds_left = None
            return message

        await self._app(scope, paced if scope["type"] == "http" else receive, send)


class Connection(H11Protocol):
    """A connection that closes if a request's headers never end, or its response goes unread."""

    _drained = 0  # How often the client has read all that was waiting for it.

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._watch = self.loop.call_later(IDLE_SECONDS, self._check, self._waiting_on_client())

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.cancel()
        super().connection_lost(exc)

    def resume_writing(self) -> None:
        self._drained += 1
        super().resume_writing()

    def _waiting_on_client(self) -> object:
        """Return a value that changes as the client makes progress; None if not waiting on it."""
        is_idle = self.cycle is None or self.cycle.response_complete
        return (self.cycle, self._drained) if is_idle or self.flow.write_paused else None

    def _check(self, before: object) -> None:
        now = self._waiting_on_client()
        if now is not None and now == before:
            self.transport.abort()
        else:
            self._watch = self.loop.call_later(IDLE_SECONDS, self._check, now)
