"""The log, as JSON lines on stderr: routes, ids, counts and error types, and never content."""

import json
import logging
import sys
import time
from contextlib import suppress

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wind.store.database import now
from wind.util import errors
from wind.util.errors import WorkerFailed


def write(level: str, event: str, **fields: object) -> None:
    with suppress(OSError, ValueError):  # Nobody is reading any more.
        sys.stderr.write(
            json.dumps({"time": now(), "level": level, "event": event} | fields) + "\n"
        )
        sys.stderr.flush()


def failure(event: str, error: Exception) -> None:
    why = f"unexpected {error}" if isinstance(error, WorkerFailed) else str(errors.explain(error))
    write("error", event, error=why)


class Libraries(logging.Handler):
    """A handler for libraries' logs. It drops arguments and tracebacks: they can quote requests."""

    def emit(self, record: logging.LogRecord) -> None:
        kind = (
            {"error": record.exc_info[0].__name__} if record.exc_info and record.exc_info[0] else {}
        )
        fixed = "failure" if kind else str(record.msg).strip()
        write(record.levelname.lower(), fixed, source=record.name, **kind)


class Requests:
    """Middleware that logs each request by route: a URL can hold a search or a sign-in code."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.monotonic(), 500

        async def send_and_keep_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, send_and_keep_status)
        except Exception as error:
            failure("request failed", error)
            raise
        finally:
            route = getattr(scope.get("route"), "path", None)
            caller = scope.get("state", {}).get("caller")
            if (route, status) != ("/healthz", 200):
                write(
                    "info",
                    "request",
                    method=scope["method"][:10],
                    route=route,
                    status=status,
                    ms=round((time.monotonic() - started) * 1000),
                    member=caller and caller.email,
                )
