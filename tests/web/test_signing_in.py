import pytest

from tests.support.person import Person
from tests.support.server import Server
from tests.web.browser import Reader, form_in, key_in, text_of
from wind.web import browser_security


def test_a_token_signs_in_and_leads_back_to_the_page(site, member):
    ada, reader = member("ada"), Reader(site.url)
    form = reader.get("/search?q=two words", follow_redirects=True)
    assert 'name="next" value="/search?q=two+words"' in form.text

    refused = reader.submit("/sign-in", token=ada.token[:-1])
    assert (refused.status_code, ada.token[:-1] in refused.text) == (401, False)
    assert reader.post("/sign-in", data={"token": ada.token}).status_code == 403
    assert Reader(site.url).submit("/sign-in", token=ada.token, key=reader.key).status_code == 403

    done = reader.submit("/sign-in", token=ada.token, next="/search?q=two+words")
    assert done.headers["location"] == "/search?q=two+words"
    cookie = done.headers["set-cookie"]
    assert [x in cookie for x in ("HttpOnly", "SameSite=lax", "Secure")] == [True, True, False]
    assert ada.token not in cookie
    assert ada.email in reader.get("/").text


def test_a_sign_in_links_form_can_be_sent_twice_but_only_by_its_browser(site, member):
    code, reader = member("ada").api.post("/v1/sign-in-codes").json()["code"], Reader(site.url)
    form = {"code": code, "once": "the form's"}

    for _ in range(2):
        assert reader.submit("/sign-in", **form).status_code == 303
        assert reader.get("/").status_code == 200
        reader.cookies.delete("wind_login")  # A double click loses the first answer.
    assert Reader(site.url).submit("/sign-in", **form).status_code == 401


def test_behind_tls_the_cookie_is_secure(site, member):
    proxied = {"X-Forwarded-Proto": "https"}
    reader = Reader(site.url)

    fields = {"key": reader.key, "token": member("ada").token}
    assert "; Secure" in reader.post("/sign-in", data=fields, headers=proxied).headers["set-cookie"]


@pytest.mark.parametrize(
    "target",
    ["//example.com", "/\\example.com", "https://example.com", "/\t/example.com", "/../x", "x", ""],
)
def test_next_is_only_ever_a_local_path(target):
    assert browser_security.local_path(target) == "/"


@pytest.mark.engines
def test_a_link_signs_in_once(site, member):
    ada, first, second = member("ada"), Reader(site.url), Reader(site.url)
    link = {"code": ada.api.post("/v1/sign-in-codes").json()["code"], "next": "//example.com"}

    assert first.get("/sign-in", params=link).headers["location"] == "/"
    assert first.get("/sign-in", params=link).headers["location"] == "/"
    assert "used already" in text_of(second.get("/sign-in", params=link))
    assert (first.get("/").status_code, second.get("/").status_code) == (200, 303)


def test_a_link_from_another_page_asks_before_it_signs_in(site, member):
    ada, mallory = member("ada"), member("mallory")
    code = mallory.api.post("/v1/sign-in-codes").json()["code"]

    page = ada.web.get("/sign-in", params={"code": code}, headers={"Sec-Fetch-Site": "cross-site"})

    assert "as whoever made it" in text_of(page)
    assert ada.email in ada.web.get("/").text
    ada.web.post("/sign-in", data={"key": key_in(page), "code": code})
    assert mallory.email in ada.web.get("/").text


def test_signing_out_ends_the_login_and_not_only_its_cookie(site, member):
    ada, thief = member("ada"), Reader(site.url)
    thief.cookies = dict(ada.web.cookies)
    assert thief.get("/").status_code == 200

    ada.web.submit("/sign-out")

    assert (thief.get("/").status_code, "wind_login" in ada.web.cookies) == (303, False)


def test_going_back_after_signing_out_gives_no_token_and_no_login(site, member):
    admin, reader = member("admin", admin=True), Reader(site.url)
    invited = admin.api.post("/v1/members", json={"email": f"new-{admin.email}"}).json()
    action, fields = form_in(reader.get("/join", params=invited), "Accept")
    assert "A new token" in text_of(reader.post(action, data=fields))
    reader.key = key_in(reader.get("/"))
    reader.get(reader.submit("/sign-out").headers["location"])

    again = reader.post(action, data=fields)

    assert (again.status_code, reader.get("/").status_code) == (403, 303)


def test_too_many_pages_get_429(tmp_path):
    host = Person(tmp_path / "server")
    host.env["WIND_RATE_LIMIT"] = "3"
    with Server(host) as server:
        reader = Reader(server.url, server.token("ada@example.com"))
        *_, last = (reader.get("/") for _ in range(4))

    assert (last.status_code, "too many requests" in text_of(last)) == (429, True)
    assert 0 < int(last.headers["retry-after"]) <= 60
