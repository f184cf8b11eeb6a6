"""One server for each engine serves all of these tests, each in an organization of its own."""

import uuid
from contextlib import ExitStack
from functools import cache

import pytest

from tests.support.person import Person
from tests.support.server import Server
from tests.support.team import Team
from tests.web.browser import Reader, chromium
from wind.store.accounts import membership


class Member:
    def __init__(self, server, email, token):
        self.email, self.token, self.url = email, token, server.url
        self.api = server.client(token)
        self.web = Reader(server.url, token)


class Site:
    def __init__(self, server, store):
        self.server, self._store, self.url = server, store, server.url

    def organization(self):
        """Gives the function that adds a member to it."""
        label = uuid.uuid4().hex[:8]

        def member(name, *, admin=False):
            email = f"{name}@{label}.example.com"
            token = membership.add_user(self._store, email, f"Org {label}", admin=admin)
            return Member(self.server, email, token)

        return member


@pytest.fixture(scope="session")
def sites(tmp_path_factory, places):
    with ExitStack() as stack:

        @cache
        def on(engine):
            host = Person(tmp_path_factory.mktemp("web") / "server")
            place = places(engine, host.wind_home / "store")
            return Site(stack.enter_context(Server(host, place)), Team(place).store)

        yield on


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(Person(tmp_path_factory.mktemp("browser") / "home")) as running:
        yield running


@pytest.fixture
def site(sites, engine):
    return sites(engine)


@pytest.fixture
def member(site):
    return site.organization()
