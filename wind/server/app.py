"""A team's server: the API, the pages, health and upkeep."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.routing import Route

from wind.asgi import logs
from wind.asgi.rate_limits import RateLimiter
from wind.server import api, upkeep, workers
from wind.server.health import Health
from wind.store.database import Store
from wind.store.lifecycle import replay
from wind.web import routes as pages


def create(store: Store) -> Starlette:
    workers.prepare()
    replay.catch_up(store)  # The database may have been put back by other means than `restore`.
    limiter = RateLimiter()

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(upkeep.run, store)
            yield
            tasks.cancel_scope.cancel()  # The next server to start resumes the upkeep.

    app = Starlette(
        routes=[
            Route("/healthz", Health(store).answer),
            *api.routes(store, limiter),
            *pages.routes(store, limiter),
        ],
        middleware=[Middleware(logs.Requests)],
        lifespan=lifespan,
    )
    app.state.limiter = limiter
    return app
