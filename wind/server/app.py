"""The routes of docs/api.md."""

import logging
from collections.abc import Awaitable, Callable

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from wind.errors import Forgotten, NotFound, Refused, TooLarge, Unavailable, WindError
from wind.records import Failure
from wind.server import search_routes, trace_routes
from wind.store import accounts, sessions
from wind.store.access import Caller
from wind.store.database import Store

_STATUSES = {NotFound: 404, Refused: 409, Forgotten: 410, TooLarge: 413}

Handler = Callable[[Request, Store, Caller], Awaitable[object]]

ROUTES: list[tuple[str, str, Handler]] = [
    ("GET", "/v1/me", trace_routes.me),
    ("GET", "/v1/sessions/{id}", trace_routes.session),
    ("POST", "/v1/notes", trace_routes.add_note),
    ("POST", "/v1/conversations", trace_routes.held),
    ("GET", "/v1/traces", trace_routes.listing),
    ("PUT", "/v1/traces/{id}", trace_routes.upload),
    ("GET", "/v1/traces/{id}", trace_routes.trace),
    ("DELETE", "/v1/traces/{id}", trace_routes.forget),
    ("GET", "/v1/traces/{id}/bundle", trace_routes.download),
    ("GET", "/v1/traces/{id}/turns/{number}", search_routes.turn),
    ("POST", "/v1/search", search_routes.search),
    ("POST", "/v1/turns", search_routes.add_record),
    ("GET", "/v1/turns", search_routes.searching_turns),
    ("POST", "/v1/claims", search_routes.find_claims),
    ("POST", "/v1/usage", search_routes.add_up_usage),
]

logger = logging.getLogger("wind.server")


def create(store: Store) -> Starlette:
    def route(method: str, path: str, handler: Handler) -> Route:
        async def endpoint(request: Request) -> Response:
            try:
                result = await handler(request, store, await _caller(request, store))
            except (WindError, OSError, ClientDisconnect) as error:
                return _failure(error)
            return result if isinstance(result, Response) else _json(result)

        return Route(path, endpoint, methods=[method])

    health = Route("/healthz", lambda request: _json({"status": "ok"}))
    return Starlette(routes=[health, *(route(*entry) for entry in ROUTES)])


async def _caller(request: Request, store: Store) -> Caller:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    caller = await run_in_threadpool(accounts.authenticate, store, token.strip())
    if caller is None or scheme.lower() != "bearer":
        raise HTTPException(401, headers={"WWW-Authenticate": "Bearer"})
    if agent_of := request.headers.get("Wind-Agent-Of"):
        session, _, visibility = agent_of.partition(" ")
        return await run_in_threadpool(sessions.as_agent_of, store, caller, session, visibility)
    return caller


def _failure(error: Exception) -> Response:
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return _json(Failure(str(error), error.hint), status)
    if isinstance(error, Unavailable | OSError):
        logger.error("the store failed: %s", error)  # Its paths are for the admin, not the caller.
    hint = "tell its admin, who should check the disk; then run: wind flush"
    return _json(Failure("the server cannot use its store just now", hint), 503)


def _json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")
