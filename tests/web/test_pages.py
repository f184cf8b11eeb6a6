"""What the lists show, and what the forms do."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.person import wait_for
from tests.web import talk
from tests.web.browser import Reader, links_in, text_of
from tests.web.talk import Talk
from wind.web.page_request import ROWS


def titles(reader, **query):
    page = reader.web.get("/", params=query).raise_for_status()
    return re.findall(r'<a class="cover clip"[^>]*>([^<]*)', page.text)


def test_empty_pages_say_what_to_do(site, member):
    ada = member("ada")
    advice = {
        "/": f"wind auth login {site.url} wind up",
        "/search": "wind search",
        "/search?q=nothing": "try fewer",
        "/usage": "longer period",
        "/searches": f'router_url = "{site.url}"',
        "/secrets": "wind preview",
        "/projects": "wind up",
        "/sessions/not-yet": "wind flush",
    }
    for path, words in advice.items():
        assert words in text_of(ada.web.get(path)), path


@pytest.mark.engines
def test_sessions_come_newest_first_and_every_filter_narrows_them(member):
    ada, bob = member("ada"), member("bob")
    old = Talk("model-b", datetime(2025, 3, 14, 12, tzinfo=UTC)).prompt("Ünïcode").say("Yes")
    old.deliver(bob.api, talk.session("Old", "example.com/team/shop"), branch="topic")
    Talk().prompt("Hi").say("Yes").deliver(ada.api, talk.session("Mine", visibility="private"))
    other = Talk(began=datetime.now(UTC) - timedelta(hours=1)).prompt("Hi")
    other.deliver(ada.api, talk.session("Other"), {"harness": {"name": "codex"}})

    assert titles(ada) == ["Other", "Mine", "Old"]
    for query in (
        {"repository": "SHOP"},
        {"person": "bob@"},
        {"model": "model-b"},
        {"since": "2025-03-14", "until": "2025-03-14"},
        {"title": "oLD"},
        {"title": "üNÏ"},
        {"title": "topic"},
    ):
        assert titles(ada, **query) == ["Old"], query
    assert titles(ada, agent="codex") == ["Other"]
    assert titles(ada, visibility="private") == ["Mine"]
    assert titles(ada, person="bob@", agent="codex") == []
    assert "is not a date" in text_of(ada.web.get("/?since=soon"))


@pytest.mark.engines
def test_a_long_list_is_paged_and_keeps_its_filters(member):
    ada = member("ada")
    for number in range(ROWS + 2):
        talk.note(ada.api, talk.session(f"Work {number}"), "A note")

    assert links_in(ada.web.get("/?title=work"), "page=") == ["/?title=work&page=2"]
    assert titles(ada, title="work", page=2) == ["Work 1", "Work 0"]


@pytest.mark.engines
def test_a_session_has_its_traces_commits_and_notes_and_its_owner_shares_it(member):
    ada, bob = member("ada"), member("bob")
    session = talk.session("Pool", visibility="private", issue=7)
    commit = {"sha": "ab" * 20, "authored_at": "2026-01-01T00:00:00Z", "turn": 2, "subject": "Mend"}
    trace = Talk().prompt("One").prompt("Two").deliver(ada.api, session, commits=[commit])
    talk.note(ada.api, session, "It **works**")
    path = f"/sessions/{session.id}"

    page = ada.web.get(path)
    assert links_in(page, "/traces/") == [f"/traces/{trace}", f"/traces/{trace}?turn=2#turn-2"]
    for shown in ("2 turns", "abababab Mend", "It **works**", "#7"):
        assert shown in text_of(page)
    assert "your other private sessions" in ada.web.read(f"{path}/visibility")

    ada.web.submit(f"{path}/visibility", visibility="organization")
    assert "Make private" not in bob.web.read(path)
    assert bob.web.submit(f"{path}/visibility", visibility="private").status_code == 403
    ada.web.submit(f"{path}/visibility", visibility="private")
    assert bob.web.get(path).status_code == 404


@pytest.mark.engines
def test_only_its_owner_or_an_admin_forgets_a_trace(site, member):
    ada, bob, admin = member("ada"), member("bob"), member("admin", admin=True)
    word = f"walrus{ada.token[-8:].encode().hex()}"
    path = "/traces/" + Talk().prompt(word).deliver(ada.api, talk.session())

    assert "Forget" not in bob.web.read(path)
    assert bob.web.get(f"{path}/forget").status_code == 403
    assert bob.web.submit(f"{path}/forget").status_code == 403
    assert "for good" in admin.web.read(f"{path}/forget")
    assert word in ada.web.read(path)

    done = admin.web.submit(f"{path}/forget")
    assert "is forgotten" in admin.web.read(done.headers["location"])
    assert (ada.web.get(path).status_code, site.server.place.holders_of(word)) == (404, [])


def test_forgetting_lists_the_traces_that_quote_it(site, member, ada):
    bob, session, parents = member("bob"), talk.session(), [Talk().prompt("Hi") for _ in range(3)]
    by_page, by_api, by_command = (one.deliver(bob.api, session) for one in parents)
    fork = (
        Talk().prompt("<b>Forked</b>").deliver(bob.api, session, inherits=[x.id for x in parents])
    )
    ada.wind("auth", "login", site.url, input=bob.token)

    for page in (
        bob.web.get(f"/traces/{by_page}/forget"),
        bob.web.submit(f"/traces/{by_page}/forget"),
    ):
        assert f"/traces/{fork}" in links_in(page) and "<b>Forked</b>" in text_of(page)
    assert [one["id"] for one in bob.api.get(f"/v1/traces/{by_api}/quoted-by").json()] == [fork]
    assert bob.api.delete(f"/v1/traces/{by_api}").json() == {
        "status": "forgotten",
        "quoted_by": fork,
    }
    assert fork[:10] in ada.wind("forget", by_command, "--yes").stdout


def test_a_session_that_turned_private_shows_a_member_only_their_own(member):
    ada, bob, session = member("ada"), member("bob"), talk.session()
    Talk().prompt("A walrus").deliver(ada.api, session)
    talk.note(ada.api, session, "A walrus")
    own = Talk().prompt("An okapi").deliver(bob.api, session)

    ada.web.submit(f"/sessions/{session.id}/visibility", visibility="private")

    for path in ("/", f"/sessions/{session.id}", f"/traces/{own}"):
        assert ("okapi" in (text := bob.web.read(path)), "walrus" in text) == (True, False)
    assert "only your own" in bob.web.read(f"/sessions/{session.id}")
    assert bob.web.submit(f"/traces/{own}/forget").status_code == 303


def test_a_project_that_is_not_listed_must_be_called_new(member):
    admin, change = member("admin", admin=True), {"project": "later", "retain": "30"}

    assert "no project later" in text_of(admin.web.submit("/projects", **change, confirmed="yes"))
    assert 'name="new"' in admin.web.submit("/projects", **change, new="yes").text
    admin.web.submit("/projects", **change, new="yes", confirmed="yes")
    assert "mean later? " in text_of(admin.web.submit("/projects", project="latter", retain="30"))

    assert admin.api.get("/v1/projects").json() == [{"name": "later", "retain_days": 30}]


@pytest.mark.engines
def test_hits_conclusions_and_secrets_lead_to_their_source(member):
    ada = member("ada")
    session = talk.session()
    conversation = Talk().prompt("Hello").prompt("The pools leak [REDACTED:jwt]").say("Mended")
    trace = conversation.deliver(ada.api, session, {"redactions": {"jwt": 2}})
    Talk().prompt("Again").deliver(ada.api, session, {"redactions": {"jwt": 1, "pem": 1}})
    turn = talk.add_searching_turn(ada.api, session, ["leak"], final_text="An *otter* did it")

    hits = ada.web.get("/search?q=pool")
    assert links_in(hits, "/traces/") == [f"/traces/{trace}?turn=2&q=pool&in=prompt#match"]
    assert ("<mark>pools</mark>" in hits.text, "Mended" in hits.text) == (True, True)
    assert links_in(ada.web.get("/search?q=otter"), "/searches/") == [
        f"/searches/{turn}?q=otter&in=answer#match"
    ]
    assert "Partial match: lacks ocean" in ada.web.read("/search?q=ocean+pool")
    assert "leak · 1 hit" in ada.web.read("/searches")
    assert "An <em>otter</em> did it" in ada.web.get(f"/searches/{turn}").text

    assert re.search(r"jwt No name known In 2 traces .* pem", ada.web.read("/secrets"))
    assert f"/traces/{trace}?turn=2&q=REDACTED%3Ajwt#match" in ada.web.links(
        "/secrets?kind=jwt", ""
    )


@pytest.mark.engines
def test_an_admin_adds_promotes_and_removes_a_member(site, member):
    admin = member("admin", admin=True)
    email = admin.email.replace("admin", "new")

    code = re.search(r"wind_\S+", text_of(admin.web.submit("/members", email=email)))[0]
    guest = Reader(site.url)
    assert "Accept the invitation" in text_of(guest.submit("/sign-in", token=code))
    token = re.search(r"wind_\S+", text_of(guest.submit("/join", invitation=code)))[0]
    new = Reader(site.url, token)
    assert "Add member" not in new.read("/members")
    assert "only admin" in text_of(admin.web.submit("/members/role", email=admin.email))
    admin.web.submit("/members/role", email=email, admin="yes")
    assert "Add member" in new.read("/members")

    admin.web.submit("/members/remove", email=email)
    assert (new.get("/").status_code, email in admin.web.read("/members")) == (303, False)


def test_a_token_is_shown_once_and_can_be_revoked(site, member):
    ada = member("ada")
    token = re.search(r"wind_\S+", text_of(ada.web.submit("/tokens", label="laptop")))[0]
    listing = ada.web.get("/tokens")
    assert ("laptop" in listing.text, token in listing.text) == (True, False)
    assert site.server.client(token).get("/v1/me").status_code == 200

    ada.web.submit(links_in(listing, "/revoke")[-1])

    assert site.server.client(token).get("/v1/me").status_code == 401


@pytest.mark.engines
def test_retention_asks_before_it_deletes_and_the_pages_do_without_content(member):
    admin, session = member("admin", admin=True), talk.session("Secret plan")
    path = "/traces/" + Talk().prompt("A walrus").say("Yes").deliver(admin.api, session)
    talk.add_searching_turn(admin.api, session, ["walrus"], final_text="A walrus")
    change = {"project": session.project, "retain": "0"}

    talk.note(admin.api, session, "A walrus")
    counts = "1 trace, 1 search, 1 conclusion, 1 note and 1 session title"
    assert f"takes the text of {counts} now" in text_of(admin.web.submit("/projects", **change))
    assert "Nothing that you" in text_of(admin.web.submit("/projects", **change | {"retain": "7"}))
    assert admin.api.get("/v1/projects").json()[0]["retain_days"] is None
    admin.web.submit("/projects", **change, confirmed="yes")

    wait_for(lambda: titles(admin) == [f"Session {session.id[:8]}"])
    assert re.search("There is no transcript.* model-a · 1 response", admin.web.read(path))
    assert "Counts only" in admin.web.read(f"/sessions/{session.id}")
    assert "not retained" in admin.web.read("/searches")
    assert admin.web.get(f"{path}/text").status_code == 404
