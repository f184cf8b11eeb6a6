"""The wrapper around every page: authentication, rate limits, CSRF, errors and headers."""

from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import urlencode

from anyio import CapacityLimiter, to_thread
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from wind.asgi import logs
from wind.asgi.rate_limits import RateLimiter
from wind.store.accounts import logins
from wind.store.database import Store
from wind.util.errors import Busy, Forbidden, Forgotten, NotFound, TooLarge, Unavailable, WindError
from wind.web import browser_security, zones
from wind.web.authentication import Authenticator
from wind.web.page_request import MemberRequest, PageRequest

TRANSCRIPTS_AT_ONCE = 4  # Reading one takes the processor, so more would only slow the rest.

_STATUSES: dict[type[WindError], int] = {
    Forbidden: 403,
    NotFound: 404,
    Forgotten: 404,
    TooLarge: 413,
    Busy: 429,
}

Page = Callable[[Any], Response]


class Site:
    def __init__(self, store: Store, limiter: RateLimiter, authenticator: Authenticator) -> None:
        self._store, self._rate_limiter, self._authenticator = store, limiter, authenticator
        self._readers = CapacityLimiter(TRANSCRIPTS_AT_ONCE)

    def endpoint(
        self, page: Page, *, public: bool, heavy: bool
    ) -> Callable[[Request], Awaitable[Response]]:
        async def answer(request: Request) -> Response:
            secret = request.cookies.get(self._authenticator.guest_cookie, "")
            guest = PageRequest(request, self._store, self._authenticator, secret)
            try:
                if not public:
                    guest = await to_thread.run_sync(self._authenticate, guest)
                if isinstance(guest, MemberRequest):
                    self._rate_limiter.admit(guest.caller)
                elif not public:
                    return _to_sign_in(guest)
                if request.method == "POST":
                    guest.form = await browser_security.form(request, guest.secret)
                limiter = self._readers if heavy else None
                return await to_thread.run_sync(page, guest, limiter=limiter)
            except ClientDisconnect:
                return Response(status_code=408)
            except Exception as error:
                return _failure(guest, error)

        async def guarded(request: Request) -> Response:
            zones.current.set(zones.of(request.cookies.get(zones.COOKIE, "")))
            response = await answer(request)
            response.headers.update(browser_security.HEADERS)
            return response

        return guarded

    def _authenticate(self, guest: PageRequest) -> PageRequest:
        secret = guest.request.cookies.get(self._authenticator.cookie)
        caller = self._authenticator.let_in(logins.find(self._store, secret)) if secret else None
        if not (secret and caller):
            return guest
        guest.request.state.caller = caller
        return MemberRequest(guest.request, self._store, self._authenticator, secret, caller=caller)


def _to_sign_in(guest: PageRequest) -> Response:
    query = urlencode(guest.request.query_params.multi_items())
    here = browser_security.local_path(f"{guest.path}?{query}".removesuffix("?"))
    return guest.go("/sign-in", next=here if guest.request.method != "POST" and here != "/" else "")


def _failure(guest: PageRequest, error: Exception) -> Response:
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), None)
    if isinstance(error, WindError) and (status or not isinstance(error, Unavailable)):
        status, problem, hint = status or 400, str(error), error.hint
    else:
        logs.failure("page failed", error)  # The details are for the admin, not the reader.
        status = 503 if isinstance(error, Unavailable | OSError) else 500
        problem, hint = "the server could not make this page", "try again, then tell its admin"
    response = guest.show("error.html", status, code=status, problem=problem, hint=hint)
    if isinstance(error, Busy):
        response.headers["Retry-After"] = str(error.seconds)
    return response
