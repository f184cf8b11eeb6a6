"""Pages for signing in, with a token or a one-time link, for joining and for signing out."""

import secrets

from starlette.responses import RedirectResponse, Response

from wind.model.api import INVITATION_PREFIX
from wind.store.access import Caller
from wind.store.accounts import invitations, logins, tokens
from wind.util.errors import Refused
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
        # If the form was sent twice, the first has used the code to make this login.
        secret = guest.form_secret("login")
        caller = logins.redeem(guest.store, code) or logins.find(guest.store, secret)
        return _enter(guest, caller)
    if INVITATION_PREFIX in (token := guest.asked("token")):
        return _invitation(guest, token[token.index(INVITATION_PREFIX) :])
    return _enter(guest, tokens.authenticate(guest.store, token))


def ask_to_join(guest: PageRequest) -> Response:
    """Ask first, since mail and chat programs open the links that pass through them."""
    return _invitation(guest, guest.asked("invitation"))


def join(guest: PageRequest) -> Response:
    code = guest.asked("invitation")
    try:
        token = invitations.accept(guest.store, code, guest.form_secret("token"))
    except Refused:
        return ask_to_join(guest)
    if (caller := tokens.authenticate(guest.store, token)) is None:
        return ask_to_join(guest)
    page = guest.show("new-token.html", token=token, owner=caller.email, onward="/")
    return _signed_in(guest, caller, page)


def sign_out(visit: MemberRequest) -> Response:
    logins.end(visit.store, visit.secret)
    response = visit.go("/sign-in", done="signed-out")
    # With the guest's cookie, Back could send a form again that signs in, or shows a token.
    for cookie in (visit.authenticator.cookie, visit.authenticator.guest_cookie):
        visit.keep(response, cookie, "", 0)
    return response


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
    return _signed_in(guest, caller, onward)


def _signed_in(guest: PageRequest, caller: Caller, response: Response) -> Response:
    cookie = guest.authenticator.cookie
    if earlier := guest.request.cookies.get(cookie):
        logins.end(guest.store, earlier)
    guest.request.state.caller = caller
    secret = logins.begin(guest.store, caller, guest.form_secret("login"))
    seconds = int(logins.LOGIN_LIFE.total_seconds())
    return guest.keep(response, cookie, secret, seconds if guest.authenticator.team else None)


def _form(guest: PageRequest, status: int, *, code: str, refused: bool) -> Response:
    onward = browser_security.local_path(guest.asked("next", 4000))
    return _for_guest(guest, "sign-in.html", status, code=code, refused=refused, onward=onward)


def _invitation(guest: PageRequest, code: str) -> Response:
    invited = invitations.find(guest.store, code) if guest.authenticator.team else None
    return _for_guest(guest, "join.html", 200 if invited else 410, invited=invited, code=code)


def _for_guest(guest: PageRequest, template: str, status: int, **values: object) -> Response:
    """Show a form to a browser that has no login, with a cookie that ties the two together."""
    guest.secret = guest.secret or secrets.token_urlsafe(32)
    page = guest.show(template, status, **values)
    return guest.keep(page, guest.authenticator.guest_cookie, guest.secret, None)
