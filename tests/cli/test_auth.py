import pytest

from wind.model import credentials
from wind.util.errors import WindError


def test_signing_in_and_out(ada, server):
    assert ada.wind("auth", "status", check=False).returncode == 1
    assert "401" in ada.fails("auth", "login", server.url, input="wind_wrong")
    assert "not a token" in ada.fails("auth", "login", server.url, input="two\r\nlines")
    token = server.token(ada.email)

    ada.wind("auth", "login", server.url.upper() + "/", input=f"\ufeff{token}\r\n")

    assert [(row["url"], row["ok"]) for row in ada.json("auth", "status")] == [(server.url, True)]
    assert server.host.holders_of(token) == []
    ada.wind("auth", "logout")
    assert ada.holders_of(token) == []


def test_add_user_names_bad_input(server):
    server.token("ada@example.com", "--org", "one")

    assert "not an email" in server.host.fails("admin", "add-user", "local")
    assert "cannot listen" in server.host.fails("serve", "--port", server.port)


@pytest.mark.parametrize(
    "typed", ["wind.example.com", "ftp://x", "https://a:b@x", "https://x?y=1", "https://x:z", ""]
)
def test_what_is_no_servers_url_is_refused(typed):
    with pytest.raises(WindError):
        credentials.server_url(typed)


def test_only_real_loopback_counts_as_loopback():
    urls = ["http://localhost:1", "http://127.0.0.2", "http://[::1]:2", "http://127.0.0.1.invalid"]

    assert [credentials.travels_in_clear(url) for url in urls] == [False, False, False, True]
