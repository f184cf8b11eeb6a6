"""The health check: whether this replica can reach its database and its blobs."""

import threading

import anyio
from starlette.requests import Request
from starlette.responses import Response

from wind.asgi import logs
from wind.server import api
from wind.store import configured
from wind.store.database import Store
from wind.util.errors import Unavailable, WindError

ANSWER_SECONDS = 3


class Health:
    def __init__(self, store: Store) -> None:
        self._store = store
        # However often it is checked, a hung store blocks one thread, and none that requests use.
        self._threads = anyio.CapacityLimiter(4)
        self._checking = threading.Lock()

    async def answer(self, request: Request) -> Response:
        try:
            with anyio.move_on_after(ANSWER_SECONDS):
                if await anyio.to_thread.run_sync(
                    self._check, abandon_on_cancel=True, limiter=self._threads
                ):
                    return api.answer({"status": "ok"})
            raise Unavailable("the store does not answer in time", hint="check its servers")
        except (WindError, OSError) as error:
            logs.failure("unhealthy", error)
            return api.answer({"status": "unavailable"}, 503)

    def _check(self) -> bool:
        if not self._checking.acquire(timeout=ANSWER_SECONDS):
            return False
        try:
            configured.check(self._store)
            return True
        finally:
            self._checking.release()
