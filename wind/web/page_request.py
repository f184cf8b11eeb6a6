"""A page request, with helpers for reading it and for building the response."""

import secrets
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from wind.model.messages import MAX_QUERY_LENGTH, Filters
from wind.model.records import is_root_commit
from wind.search import filters
from wind.store import projects
from wind.store.access import Caller
from wind.store.database import Store
from wind.util.errors import NotFound
from wind.web import browser_security, templating, zones
from wind.web.authentication import Authenticator
from wind.web.text.matching import Words

MAX_VALUE_LENGTH = 500
ROWS = 30  # On a page of a list.


@dataclass
class PageRequest:
    """A page request from anyone, signed in or not."""

    request: Request
    store: Store
    authenticator: Authenticator
    secret: str = ""  # The cookie from which this browser's CSRF token is derived.
    form: dict[str, str] = field(default_factory=dict)
    once: str = field(default_factory=secrets.token_urlsafe)  # For this page's forms.

    @property
    def root(self) -> str:
        return str(self.request.scope.get("root_path", ""))

    @property
    def path(self) -> str:
        return str(self.request.scope["path"]).removeprefix(self.root)

    @property
    def origin(self) -> str:
        return f"{self.request.url.scheme}://{self.request.url.netloc}{self.root}"

    @property
    def zone(self) -> zones.Zone:
        return zones.current.get()

    @property
    def form_key(self) -> str:
        return browser_security.form_key(self.secret)

    def form_secret(self, purpose: str) -> str:
        """Return a new secret, which is the same if this very form is sent again."""
        fields = self.form | {"once": self.form.get("once") or self.once}
        return browser_security.derived_secret(self.secret, purpose, fields)

    def asked(self, name: str, length: int = MAX_VALUE_LENGTH) -> str:
        """Return a form field after a POST, and otherwise a query parameter."""
        source = self.form if self.request.method == "POST" else self.request.query_params
        return source.get(name, "").replace("\0", "").strip()[:length]  # PostgreSQL takes no NUL.

    @property
    def given(self) -> list[str]:
        return [name for name in self.request.query_params if self.asked(name)]

    def number(self, name: str) -> int | None:
        typed = self.asked(name)
        return int(typed) if typed.isascii() and typed.isdigit() and len(typed) < 10 else None

    @property
    def page_number(self) -> int:
        return self.number("page") or 1

    @property
    def window(self) -> dict[str, int]:
        """Return this page's limit and offset, with an extra row to tell if more follow."""
        return {"limit": ROWS + 1, "offset": (self.page_number - 1) * ROWS}

    def url(self, path: str, **query: object) -> str:
        given = urlencode({name: value for name, value in query.items() if value not in (None, "")})
        return f"{self.root}{path}?{given}" if given else f"{self.root}{path}"

    def again(self, **changes: object) -> str:
        """Return this page's URL with its query changed."""
        kept = {name: value for name, value in self.request.query_params.items() if name != "done"}
        given = urlencode({name: value for name, value in (kept | changes).items() if value})
        return f"{self.root}{self.path}?{given}".removesuffix("?")

    def show(self, template: str, status: int = 200, **values: Any) -> Response:
        common = {
            "visit": self,
            "url": self.url,
            "team": self.authenticator.team,
            "me": None,
            "ROWS": ROWS,
        }
        return HTMLResponse(templating.render(template, common | values), status)

    def go(self, path: str, **query: object) -> Response:
        return RedirectResponse(self.url(path, **query), 303)

    def keep(self, response: Response, cookie: str, value: str, seconds: int | None) -> Response:
        secure = self.request.url.scheme == "https"
        path = f"{self.root}/"
        response.set_cookie(cookie, value, seconds, path=path, secure=secure, httponly=True)
        return response


@dataclass(kw_only=True)
class MemberRequest(PageRequest):
    """A page request from someone who is signed in."""

    caller: Caller
    _folders: dict[str, str] = field(default_factory=dict)

    def repository(self, name: str) -> str:
        """Shorten a repository's name: drop its host, or with no remote give its folder's."""
        if not is_root_commit(name):
            return name.partition("/")[2] or name
        if name not in self._folders:
            folder = projects.folder_name(self.store, self.caller, name)
            self._folders[name] = (folder or name[:10])[:MAX_VALUE_LENGTH]
        return self._folders[name]

    def full_repository(self, name: str) -> str:
        return f"{self.repository(name)} (no remote)" if is_root_commit(name) else name

    @property
    def id(self) -> str:
        """Return the id in the URL's path."""
        named = str(self.request.path_params["id"])
        if not (named.isprintable() and len(named) <= MAX_VALUE_LENGTH):
            raise missing()
        return named

    @property
    def words(self) -> Words:
        """Return the words of the search that led here, to be marked."""
        return Words(self.asked("q", MAX_QUERY_LENGTH))

    def filters(self) -> Filters:
        return Filters(
            repository=self.asked("repository") or None,
            person=self.asked("person") or None,
            harness=self.asked("agent") or None,
            model=self.asked("model") or None,
            since=filters.moment(self.asked("since") or None, zone=self.zone.rules),
            until=filters.moment(
                self.asked("until") or None, end_of_day=True, zone=self.zone.rules
            ),
        )

    def show(self, template: str, status: int = 200, **values: Any) -> Response:
        return super().show(template, status, me=self.caller, **values)


def missing() -> NotFound:
    return NotFound("there is no such page", hint="check the address")
