"""The route table of the pages."""

from collections.abc import Callable
from typing import Any

from starlette.convertors import PathConvertor, register_url_convertor
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from wind.asgi.rate_limits import RateLimiter
from wind.store.database import Store
from wind.web import assets, authentication
from wind.web.page_request import MemberRequest, missing
from wind.web.pages import (
    forgetting,
    rates,
    search,
    secrets,
    sessions,
    settings,
    signing_in,
    transcripts,
    usage,
)
from wind.web.serving import Site

Entry = tuple[str, str, Callable[[Any], Response]]

# The only ones that need no login.
PUBLIC: list[Entry] = [
    ("GET", "/sign-in", signing_in.ask),
    ("POST", "/sign-in", signing_in.sign_in),
]
TEAM_PUBLIC: list[Entry] = [
    ("GET", "/join", signing_in.ask_to_join),
    ("POST", "/join", signing_in.join),
]
PAGES: list[Entry] = [
    ("GET", "/", sessions.listing),
    ("GET", "/sessions/{id}", sessions.session),
    ("GET", "/traces/{id}", transcripts.transcript),
    ("GET", "/traces/{id}/text", transcripts.whole_text),
    ("GET", "/traces/{id}/forget", forgetting.ask_about_trace),
    ("POST", "/traces/{id}/forget", forgetting.forget_trace),
    ("GET", "/search", search.search),
    ("GET", "/usage", usage.page),
    ("GET", "/usage.csv", usage.download),
    ("GET", "/secrets", secrets.page),
    ("POST", "/secrets", secrets.mark),
    ("POST", "/sign-out", signing_in.sign_out),
]
TEAM_PAGES: list[Entry] = [
    ("GET", "/sessions/{id}/visibility", sessions.ask_to_share),
    ("POST", "/sessions/{id}/visibility", sessions.set_visibility),
    ("GET", "/searches", search.searches),
    ("GET", "/searches/{id}", search.searching_turn),
    ("GET", "/searches/{id}/forget", forgetting.ask_about_turn),
    ("POST", "/searches/{id}/forget", forgetting.forget_turn),
    ("GET", "/members", settings.members),
    ("POST", "/members", settings.add_member),
    ("POST", "/members/role", settings.set_role),
    ("GET", "/members/remove", settings.ask_to_remove),
    ("POST", "/members/remove", settings.remove_member),
    ("GET", "/tokens", settings.list_tokens),
    ("POST", "/tokens", settings.add_token),
    ("GET", "/tokens/{id}/revoke", settings.ask_to_revoke),
    ("POST", "/tokens/{id}/revoke", settings.revoke_token),
    ("GET", "/projects", settings.list_projects),
    ("POST", "/projects", settings.set_retention),
    ("GET", "/rates", rates.page),
    ("POST", "/rates", rates.save),
]
_READ_TRANSCRIPTS = (transcripts.transcript, transcripts.whole_text)


class _OutsideTheApi(PathConvertor):
    regex = "(?!v1/).*"


register_url_convertor("page", _OutsideTheApi())


def routes(
    store: Store,
    limiter: RateLimiter,
    authenticator: authentication.Authenticator = authentication.TEAM,
) -> list[BaseRoute]:
    site = Site(store, limiter, authenticator)
    table = [
        *PUBLIC,
        *PAGES,
        *(TEAM_PUBLIC + TEAM_PAGES if authenticator.team else ()),
        ("GET", "/{any:page}", _unknown),
    ]
    found: list[BaseRoute] = [Route("/static/{name}", assets.serve)]
    for method, path, page in table:
        public, heavy = (method, path, page) in PUBLIC + TEAM_PUBLIC, page in _READ_TRANSCRIPTS
        found.append(Route(path, site.endpoint(page, public=public, heavy=heavy), methods=[method]))
    return found


def _unknown(visit: MemberRequest) -> Response:
    raise missing()
