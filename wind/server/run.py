"""Runs the server."""

import socket
from collections.abc import Callable

import uvicorn

from wind.errors import WindError
from wind.server import app
from wind.store.database import Store

SHUTDOWN_SECONDS = 20


def serve(store: Store, host: str, port: int, ready: Callable[[str], None]) -> None:
    """`ready` gets the URL, with the port that the system chose if `port` is 0."""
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
    ready(f"http://{address}:{listener.getsockname()[1]}")
    settings = uvicorn.Config(
        app.create(store),
        access_log=False,
        log_level="warning",
        server_header=False,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    uvicorn.Server(settings).run([listener])
