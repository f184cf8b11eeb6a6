"""Pages for signing in, with a token or a one-time link, and for signing out."""

import secrets

from starlette.responses import RedirectResponse, Response

from wind.store.access import Caller
from wind.store.accounts import logins, tokens
from wind.web import browser_security
from wind.web.page_request import MemberRequest, PageRequest


def ask(guest: PageRequest) -> Response:
    code = guest.asked("code")
    # Followed from a page, the link may be someone else's: it would sign the reader in as them.
    if code and guest.request.headers.get("sec-fetch-site", "none") == "none":
        return _enter(guest, logins.redeem(guest.store, code))
    return _form(guest, 200, code=code, refused=False)


def sign_in(guest: PageRequest) -> Response:
    if code := guest.asked("code"):
        return _enter(guest, logins.redeem(guest.store, code))
    return _enter(guest, tokens.authenticate(guest.store, guest.asked("token")))


def sign_out(visit: MemberRequest) -> Response:
    logins.end(visit.store, visit.secret)
    return visit.keep(visit.go("/sign-in", done="signed-out"), visit.authenticator.cookie, "", 0)


def _enter(guest: PageRequest, claimed: Caller | None) -> Response:
    onward = RedirectResponse(
        guest.root + browser_security.local_path(guest.asked("next", 4000)), 303
    )
    caller = guest.authenticator.let_in(claimed)
    earlier = guest.request.cookies.get(guest.authenticator.cookie, "")
    if caller is None:
        if guest.asked("code") and guest.authenticator.let_in(logins.find(guest.store, earlier)):
            return onward  # The link was opened again, in the browser that used it.
        return _form(guest, 401, code="", refused=True)
    if earlier:
        logins.end(guest.store, earlier)
    guest.request.state.caller = caller
    secret, seconds = logins.begin(guest.store, caller), int(logins.LOGIN_LIFE.total_seconds())
    return guest.keep(
        onward, guest.authenticator.cookie, secret, seconds if guest.authenticator.team else None
    )


def _form(guest: PageRequest, status: int, *, code: str, refused: bool) -> Response:
    guest.secret = guest.secret or secrets.token_urlsafe(32)
    onward = browser_security.local_path(guest.asked("next", 4000))
    page = guest.show("sign-in.html", status, code=code, refused=refused, onward=onward)
    return guest.keep(page, guest.authenticator.guest_cookie, guest.secret, None)
