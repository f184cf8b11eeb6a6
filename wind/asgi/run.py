"""Runs the server."""

import logging
import os
import signal
import socket
import threading
from collections.abc import Callable

import uvicorn
from starlette.types import ASGIApp

from wind.asgi import logs, pacing
from wind.util.errors import WindError

SHUTDOWN_SECONDS = 20


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # A thread that waits for a store that hangs cannot be cancelled.
        last_resort = threading.Timer(SHUTDOWN_SECONDS + 5, os._exit, [1])
        last_resort.daemon = True
        last_resort.start()
        await super().shutdown(sockets)


def serve(app: ASGIApp, host: str, port: int, ready: Callable[[str], None]) -> None:
    """Serve `app` until stopped. `ready` gets the URL, with the chosen port if `port` is 0."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise WindError(
            f"cannot listen on {host} port {port}: {error.strerror}",
            hint="choose another with --host or --port",
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address = f"[{host}]" if ":" in host else host
    logging.basicConfig(level=logging.WARNING, handlers=[logs.Libraries()])
    settings = uvicorn.Config(
        pacing.Paced(app),
        http=pacing.Connection,
        access_log=False,
        log_config=None,
        ws="none",
        server_header=False,
        timeout_keep_alive=75,  # Longer than a proxy's, so that the proxy hangs up first.
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    server = _Server(settings)
    # uvicorn raises the signal again once it has drained, which would make a clean stop a failure.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: setattr(server, "should_exit", True))
    ready(f"http://{address}:{listener.getsockname()[1]}")
    server.run([listener])
    logs.write("info", "stopped")
