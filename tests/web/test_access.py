"""Every page against everyone who must not have it, and every form against forgery."""

from types import SimpleNamespace

import pytest

from tests.web import talk
from tests.web.browser import Reader, text_of
from wind.asgi.rate_limits import RateLimiter
from wind.web import routes

HIDDEN = "walrus"  # Everything of the private session's holds this word.
PUBLIC = {("GET", "/sign-in"), ("POST", "/sign-in"), ("GET", "/static/{name}")}
PUBLIC |= {("GET", "/join"), ("POST", "/join")}

# Each route: a request about the owner's things, and what it gets for the owner, another member,
# an admin, and an admin of another organization. The owner goes last, from top to bottom.
TABLE = {
    ("GET", "/"): ("/", {}, 200, 200, 200, 200),
    ("GET", "/sessions/{id}"): ("/sessions/{session}", {}, 200, 404, 404, 404),
    ("GET", "/sessions/{id}/visibility"): (
        "/sessions/{session}/visibility",
        {},
        200,
        404,
        404,
        404,
    ),
    ("GET", "/traces/{id}"): ("/traces/{trace}", {}, 200, 404, 404, 404),
    ("GET", "/traces/{id}/text"): ("/traces/{trace}/text", {}, 200, 404, 404, 404),
    ("GET", "/traces/{id}/forget"): ("/traces/{trace}/forget", {}, 200, 404, 404, 404),
    ("GET", "/search"): ("/search", {"q": "private words"}, 200, 200, 200, 200),
    ("GET", "/usage"): ("/usage", {}, 200, 200, 200, 200),
    ("GET", "/usage.csv"): ("/usage.csv", {}, 200, 200, 200, 200),
    ("GET", "/rates"): ("/rates", {}, 200, 200, 200, 200),
    ("POST", "/rates"): ("/rates", {"rates": ""}, 403, 403, 303, 303),
    ("GET", "/secrets"): ("/secrets", {}, 200, 200, 200, 200),
    ("GET", "/searches"): ("/searches", {}, 200, 200, 200, 200),
    ("GET", "/searches/{id}"): ("/searches/{turn}", {}, 200, 404, 404, 404),
    ("GET", "/searches/{id}/forget"): ("/searches/{turn}/forget", {}, 200, 404, 404, 404),
    ("GET", "/projects"): ("/projects", {}, 200, 200, 200, 200),
    ("GET", "/members"): ("/members", {}, 200, 200, 200, 200),
    ("GET", "/members/remove"): ("/members/remove", {"email": "{spare}"}, 403, 403, 200, 404),
    ("GET", "/tokens"): ("/tokens", {}, 200, 200, 200, 200),
    ("GET", "/tokens/{id}/revoke"): ("/tokens/{token}/revoke", {}, 200, 404, 200, 404),
    ("GET", "/{any:page}"): ("/nowhere", {}, 404, 404, 404, 404),
    ("POST", "/secrets"): ("/secrets", {"kind": HIDDEN, "up_to": "99999"}, 303, 303, 303, 303),
    ("POST", "/searches/{id}/forget"): ("/searches/{turn}/forget", {}, 303, 404, 404, 404),
    ("POST", "/tokens"): ("/tokens", {"label": "new"}, 200, 200, 200, 200),
    ("POST", "/tokens/{id}/revoke"): ("/tokens/{token}/revoke", {}, 303, 404, 303, 404),
    ("POST", "/members"): ("/members", {"email": "new-{who}"}, 403, 403, 200, 200),
    ("POST", "/members/role"): ("/members/role", {"email": "{spare}"}, 403, 403, 303, 404),
    ("POST", "/members/remove"): ("/members/remove", {"email": "{spare}"}, 403, 403, 303, 404),
    ("POST", "/projects"): (
        "/projects",
        {"project": "p", "retain": "all", "new": "yes"},
        403,
        403,
        303,
        303,
    ),
    ("POST", "/sessions/{id}/visibility"): (
        "/sessions/{session}/visibility",
        {"visibility": "organization"},
        *(303, 404, 404, 404),
    ),
    ("POST", "/traces/{id}/forget"): ("/traces/{trace}/forget", {}, 303, 404, 404, 404),
    ("POST", "/sign-out"): ("/sign-out", {}, 303, 303, 303, 303),
}
SHOW_IT_TO_ITS_OWNER = (
    "/",
    "/search",
    "/usage",
    "/usage.csv",
    "/secrets",
    "/searches",
    "/projects",
)


@pytest.fixture
def world(member):
    owner = member("owner")
    session = talk.session(HIDDEN, f"example.com/{HIDDEN}", "private")
    conversation = talk.Talk(HIDDEN).prompt(f"Private words: {HIDDEN}").say(HIDDEN)
    trace = conversation.deliver(owner.api, session, {"redactions": {HIDDEN: 1}})
    turn = talk.add_searching_turn(owner.api, session, [HIDDEN], final_text=HIDDEN)
    owner.web.submit("/tokens", label="second")
    token = owner.api.get("/v1/tokens").json()[-1]["id"]
    ids = {"session": session.id, "trace": trace, "turn": turn, "token": token}
    return SimpleNamespace(owner=owner, ids=ids | {"spare": member("spare").email})


def ask(reader, route, ids, who="someone@example.com", headers=None, **extra):
    path, fields, *_ = TABLE[route]
    fields = {name: value.format(**ids, who=who) for name, value in fields.items()}
    if route[0] == "GET":
        return reader.get(path.format(**ids), params=fields)
    data = {"key": reader.key, **fields, **extra}
    return reader.post(path.format(**ids), data=data, headers=headers)


def test_the_table_has_every_route():
    served = {(min(one.methods), one.path) for one in routes.routes(None, RateLimiter())}

    assert served == TABLE.keys() | PUBLIC


@pytest.mark.engines
def test_without_a_live_login_every_page_leads_to_sign_in(site, member, world):
    revoked = Reader(
        site.url, world.owner.api.post("/v1/tokens", json={"label": ""}).json()["token"]
    )
    newest = world.owner.api.get("/v1/tokens").json()[-1]["id"]
    world.owner.api.delete(f"/v1/tokens/{newest}").raise_for_status()
    with_a_bearer_token = Reader(site.url)
    with_a_bearer_token.headers["Authorization"] = f"Bearer {world.owner.token}"

    for reader in (Reader(site.url), revoked, with_a_bearer_token):
        for route in TABLE:
            answer = ask(reader, route, world.ids)
            assert (answer.status_code, answer.text) == (303, ""), route
            assert answer.headers["location"].startswith("/sign-in"), route
    assert HIDDEN in world.owner.web.read("/traces/{trace}".format(**world.ids))


@pytest.mark.engines
def test_each_person_gets_what_the_table_says(site, member, world):
    outsider = site.organization()("outsider", admin=True)
    others = [(5, outsider), (3, member("peer")), (4, member("admin", admin=True))]

    for column, person in others:
        nothing = text_of(person.web.get("/traces/" + "0" * 32))
        for route, row in TABLE.items():
            answer = ask(person.web, route, world.ids, person.email)
            assert answer.status_code == row[column], (route, person.email)
            assert HIDDEN not in answer.text, (route, person.email)
            assert answer.status_code != 404 or text_of(answer) == nothing, route
            if route == ("GET", "/secrets"):
                assert "None of this kind" in person.web.read("/secrets", kind=HIDDEN)

    assert "Rotated" not in world.owner.web.read("/secrets")
    for route, row in TABLE.items():
        answer = ask(world.owner.web, route, world.ids, world.owner.email)
        expected = 303 if route == ("GET", "/tokens/{id}/revoke") else row[2]  # The admin did it.
        assert answer.status_code == expected, route
        if route[0] == "GET" and route[1] in SHOW_IT_TO_ITS_OWNER:
            assert HIDDEN in answer.text, route


def test_no_form_can_be_forged(site, member, world):
    owner, admin = world.owner, member("admin", admin=True)
    posts = [route for route in TABLE if route[0] == "POST"]
    before = [admin.api.get(f"/v1/{x}").json() for x in ("tokens", "members", "projects")]

    for route in posts:
        for victim, other in ((owner, admin), (admin, owner)):
            for forgery in (
                {"key": ""},
                {"key": other.web.key},
                {"headers": {"Sec-Fetch-Site": "same-site"}},
            ):
                answer = ask(victim.web, route, world.ids, **forgery)
                assert (answer.status_code, "has expired" in answer.text) == (403, True), route

    assert before == [admin.api.get(f"/v1/{x}").json() for x in ("tokens", "members", "projects")]
    assert "Only you" in owner.web.read("/sessions/{session}".format(**world.ids))
    assert owner.web.submit("/tokens", label="x" * 20_000).status_code == 413


def test_every_answer_has_the_strict_headers(site, world):
    answers = [ask(world.owner.web, route, world.ids) for route in TABLE]
    answers += [Reader(site.url).get(path) for path in ("/", "/sign-in", "/static/wind.js")]

    for answer in answers:
        policy = answer.headers["content-security-policy"]
        for part in ("default-src 'none'", "frame-ancestors 'none'", "form-action 'self'"):
            assert part in policy
        assert ("base-uri 'none'" in policy, "unsafe" in policy) == (True, False)
        names = ("x-content-type-options", "referrer-policy", "cache-control")
        assert [answer.headers[name] for name in names] == ["nosniff", "same-origin", "no-store"]


@pytest.mark.engines
def test_odd_input_is_never_a_failure_of_the_server(world):
    names = ["q", "title", "repository", "person", "agent", "model", "visibility", "kind"]
    names += ["name", "in", "email", "subagent", "by", "days"]
    numbers = ("page", "turn", "step", "on", "since", "until")
    for route, (path, *_) in TABLE.items():
        for odd in ("\0%_'\\", "9" * 30, "999999999") if route[0] == "GET" else ():
            for asked in (names, numbers[:4], numbers[4:]):
                params = dict.fromkeys(asked, odd)
                answer = world.owner.web.get(path.format(**world.ids), params=params)
                assert answer.status_code < 500, (route, params)
    for path in ("/sessions/%00", "/traces/%ff", "/searches/%00", "/static/..%2fpage.html"):
        assert world.owner.web.get(path).status_code == 404
