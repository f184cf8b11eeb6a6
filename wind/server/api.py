"""The route table of docs/api.md, with authentication and error responses."""

import asyncio
from collections.abc import Awaitable, Callable

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from wind.asgi import logs
from wind.asgi.rate_limits import RateLimiter
from wind.model.api import Failure
from wind.server import account_routes, search_routes, trace_routes, uploads
from wind.store import sessions
from wind.store.access import Caller
from wind.store.accounts import tokens
from wind.store.database import Store
from wind.util.errors import (
    BadToken,
    Busy,
    Forbidden,
    Forgotten,
    NotFound,
    Refused,
    TooLarge,
    WindError,
)

_STATUSES: dict[type[WindError], int] = {
    BadToken: 401,
    Forbidden: 403,
    NotFound: 404,
    Refused: 409,
    Forgotten: 410,
    TooLarge: 413,
    Busy: 429,
}

Handler = Callable[[Request, Store, Caller], Awaitable[object]]

ROUTES: list[tuple[str, str, Handler]] = [
    ("GET", "/v1/me", account_routes.me),
    ("POST", "/v1/sign-in-codes", account_routes.sign_in_code),
    ("GET", "/v1/tokens", account_routes.list_tokens),
    ("POST", "/v1/tokens", account_routes.add_token),
    ("DELETE", "/v1/tokens/{id}", account_routes.revoke_token),
    ("GET", "/v1/members", account_routes.list_members),
    ("POST", "/v1/members", account_routes.add_member),
    ("PATCH", "/v1/members/{email}", account_routes.change_member),
    ("DELETE", "/v1/members/{email}", account_routes.remove_member),
    ("GET", "/v1/projects", account_routes.list_projects),
    ("PUT", "/v1/projects", account_routes.set_project),
    ("GET", "/v1/sessions/{id}", trace_routes.session),
    ("PATCH", "/v1/sessions/{id}", trace_routes.change_session),
    ("POST", "/v1/notes", trace_routes.add_note),
    ("POST", "/v1/outcomes", trace_routes.set_outcome),
    ("POST", "/v1/conversations", trace_routes.held),
    ("GET", "/v1/forgotten", trace_routes.forgotten),
    ("GET", "/v1/traces", trace_routes.listing),
    ("PUT", "/v1/traces/{id}", uploads.upload),
    ("GET", "/v1/traces/{id}", trace_routes.trace),
    ("DELETE", "/v1/traces/{id}", trace_routes.forget),
    ("DELETE", "/v1/traces/{id}/chains/{chain}", trace_routes.withdraw),
    ("GET", "/v1/traces/{id}/bundle", trace_routes.download),
    ("GET", "/v1/traces/{id}/quoted-by", trace_routes.quoted_by),
    ("GET", "/v1/traces/{id}/turns/{number}", search_routes.turn),
    ("POST", "/v1/search", search_routes.search),
    ("POST", "/v1/turns", search_routes.add_record),
    ("GET", "/v1/turns", search_routes.searching_turns),
    ("POST", "/v1/claims", search_routes.find_claims),
    ("POST", "/v1/usage", search_routes.add_up_usage),
    ("GET", "/v1/index", search_routes.status),
]


def routes(store: Store, limiter: RateLimiter) -> list[Route]:
    def route(method: str, path: str, handler: Handler) -> Route:
        async def endpoint(request: Request) -> Response:
            try:
                caller = request.state.caller = await run_in_threadpool(_caller, request, store)
                limiter.admit(caller)
                result = await handler(request, store, caller)
            except ClientDisconnect:
                return answer(Failure("the request was cut short", "run: wind flush"), 408)
            except asyncio.CancelledError:
                return answer(Failure("the server is stopping", "later, run: wind flush"), 503)
            except Exception as error:
                return failure(error)
            return result if isinstance(result, Response) else answer(result)

        return Route(path, endpoint, methods=[method])

    async def join(request: Request) -> Response:
        """Answer the one route that takes no token."""
        try:
            return answer(await account_routes.join(request, store))
        except ClientDisconnect:
            return Response(status_code=408)
        except Exception as error:
            return failure(error)

    return [Route("/v1/join", join, methods=["POST"]), *(route(*entry) for entry in ROUTES)]


def answer(value: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", **(headers or {})}
    return Response(msgspec.json.encode(value), status, headers, "application/json")


def failure(error: Exception) -> Response:
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
            if isinstance(error, Busy):
                headers["Retry-After"] = str(error.seconds)
            return answer(Failure(str(error), error.hint), status, headers)
    logs.failure("request failed", error)  # The details are for the admin, not the caller.
    hint = "tell its admin, who should read its log; then run: wind flush"
    if isinstance(error, WindError | OSError):
        return answer(Failure("the server cannot use its store just now", hint), 503)
    return answer(Failure("the server failed at this request", hint), 500)


def _caller(request: Request, store: Store) -> Caller:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    caller = tokens.authenticate(store, token.strip()) if scheme.lower() == "bearer" else None
    if caller is None:
        raise BadToken("this needs a valid token", hint="send it as: Authorization: Bearer TOKEN")
    if agent_of := request.headers.get("Wind-Agent-Of"):
        session, _, visibility = agent_of.partition(" ")
        return sessions.as_agent_of(store, caller, session, visibility)
    return caller
