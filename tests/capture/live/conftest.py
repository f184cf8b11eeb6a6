import pytest

from tests.support.server import Front


@pytest.fixture
def front(server):
    with Front(server) as running:
        yield running


@pytest.fixture
def up(ada, server, front):
    server.sign_in(ada, url=front.url)
    return lambda *options: ada.up("fix-login", "--stream", front.url, *options)
