"""The viewer: serves the local store's pages to the local person on loopback, until idle."""

import os
import secrets
import signal
import threading
import time
from collections.abc import Callable

import msgspec
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Mount
from starlette.types import Receive, Scope, Send

import wind
from wind.asgi import run
from wind.asgi.rate_limits import RateLimiter, setting
from wind.store.database import Store
from wind.util import files, paths
from wind.web import authentication, browser_security, launcher, routes

IDLE_SECONDS = 3600
LOOK_SECONDS = 0.5


class _Viewer:
    def __init__(self) -> None:
        # A browser sends a cookie to every port of 127.0.0.1, but only to paths under the cookie's.
        self.prefix = f"/{secrets.token_hex(12)}"
        self.host = b""
        self.visited = time.time()
        pages = routes.routes(Store(paths.store()), RateLimiter(), authentication.VIEWER)
        self._pages = Starlette(routes=[Mount(self.prefix, routes=pages)])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            # Any other Host is DNS rebinding: a site that has pointed its name here.
            ours = dict(scope["headers"]).get(b"host") == self.host
            if not (ours and browser_security.same(scope["path"][: len(self.prefix)], self.prefix)):
                refusal = Response(
                    "Not found. Run: wind open\n", 404, browser_security.HEADERS, "text/plain"
                )
                return await refusal(scope, receive, send)
            self.visited = time.time()
        return await self._pages(scope, receive, send)


def serve(ready: Callable[[], None]) -> None:
    viewer, timeout = _Viewer(), setting("WIND_VIEWER_IDLE", IDLE_SECONDS)

    def listening(url: str) -> None:
        viewer.host = url.removeprefix("http://").encode()
        running = launcher.Running(url + viewer.prefix, os.getpid(), wind.__version__)
        files.write(launcher.state_path(), msgspec.json.encode(running))
        state = os.open(launcher.state_path(), os.O_RDONLY)
        files.acquire(state, files.LOCK_SECONDS)
        threading.Thread(target=_stop_when_idle, args=(viewer, state, timeout), daemon=True).start()
        ready()

    run.serve(viewer, "127.0.0.1", 0, listening)


def _stop_when_idle(viewer: _Viewer, state: int, timeout: int) -> None:
    while (file := os.fstat(state)).st_nlink:
        if time.time() > max(viewer.visited, file.st_mtime) + timeout:
            break
        time.sleep(LOOK_SECONDS)
    os.close(state)  # From here on, `wind open` starts another.
    os.kill(os.getpid(), signal.SIGTERM)
