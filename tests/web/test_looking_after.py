"""Looking after a team, in Chromium: members, tokens, secrets and conclusions."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.web import talk
from tests.web.browser import NARROW, Reader, follow, form_in, signed_in, text_of
from tests.web.talk import Talk
from tests.web.test_reading import MATCH_IN_VIEW


def secret_in(text):
    return re.search(r"wind_\S+", text)[0]


def test_a_member_joins_by_an_invitation_and_no_reload_makes_anything_new(browser, site, member):
    admin = member("admin", admin=True)
    email = admin.email.replace("admin", "new")
    page = signed_in(browser, site.url, admin.token, viewport=NARROW)
    page.goto("/members")
    page.fill("[type=email]", email)

    with page.expect_navigation():
        page.dblclick("text=Add member")
    link = page.inner_text(".copyable code")
    page.reload()
    assert page.inner_text(".copyable code") == link
    assert "Invited, until" in admin.web.read("/members")
    assert [one["owner"] for one in admin.api.get("/v1/tokens").json()] == [admin.email]

    theirs = browser.new_context().new_page()
    theirs.set_default_timeout(120_000)
    theirs.goto(link)
    follow(theirs, "text=Accept the invitation")
    token = secret_in(theirs.inner_text("main"))
    theirs.reload()
    assert secret_in(theirs.inner_text("main")) == token
    assert site.server.client(token).get("/v1/me").json()["email"] == email
    follow(theirs, "text=Done")
    assert theirs.inner_text("h1") == "Sessions"
    assert page.goto(link).status == 410
    assert site.server.client().post("/v1/join", json={"invitation": secret_in(link)}).is_error

    page.goto("/tokens")
    follow(page, f"li:has-text('{email}') >> text=Revoke")
    assert f"It is {email}'s only token. They will be locked out" in page.inner_text("main")
    page.goto("/tokens")
    follow(page, "li:has-text('This browser') >> text=Revoke")
    assert re.search("will be signed out.*your only token", page.inner_text("main"), re.S)


@pytest.mark.engines
def test_every_form_is_safe_to_send_twice_at_once_and_again(site, member):
    admin, bob, session = member("admin", admin=True), member("bob"), talk.session()
    trace = Talk().prompt("Hi").deliver(bob.api, session, {"redactions": {"jwt": 1}})
    turn = talk.add_searching_turn(bob.api, session, ["walrus"])
    token = bob.api.get("/v1/tokens").json()[0]["id"]

    def thrice(reader, path, holding, **typed):
        action, fields = form_in(reader.get(path), holding)
        cookies = "; ".join(f"{name}={value}" for name, value in reader.cookies.items())

        def send(_):  # Each without the cookies that the others were given.
            return reader.post(action, data=fields | typed, headers={"Cookie": cookies})

        with ThreadPoolExecutor(2) as pool:
            answers = [*pool.map(send, range(2)), send(2)]
        assert {one.status_code for one in answers} <= {200, 303}, path
        assert len({(text_of(one), one.headers.get("location")) for one in answers}) == 1, path
        return text_of(answers[0])

    made = secret_in(thrice(admin.web, "/tokens", "Make token", label="laptop"))
    code = secret_in(thrice(admin.web, "/members", "Add member", email=f"new-{bob.email}"))
    thrice(Reader(site.url), f"/join?invitation={code}", "Accept")
    thrice(Reader(site.url), "/sign-in", "Sign in", token=made)
    assert len(admin.api.get("/v1/tokens").json()) == 4
    thrice(admin.web, "/secrets", "Mark as rotated")
    thrice(bob.web, f"/sessions/{session.id}/visibility", "Share it")
    thrice(admin.web, f"/traces/{trace}/forget", "Forget it")
    thrice(admin.web, f"/searches/{turn}/forget", "Forget it")
    thrice(admin.web, f"/tokens/{token}/revoke", "Revoke")
    thrice(admin.web, f"/members/remove?email={bob.email}", "Remove")
    admin.web.submit("/members/role", email=f"new-{bob.email}", admin="yes")
    for _ in range(2):
        assert admin.web.submit("/members/role", email=admin.email).status_code == 303


def leaking(person, *, named=True, began=None):
    conversation = Talk(began=began).prompt("Deploy").say("Trying [REDACTED:env-other-key]")
    conversation.prompt("Again").call("Bash", {}, "ok\n" * 300 + "no: [REDACTED:env-stripe-key]")
    conversation.prompt("And DB_PASSWORD=[REDACTED:password]").prompt("Or [REDACTED:password]")
    findings = [
        {"kind": "known-value", "name": "STRIPE_KEY", "count": 1},
        {"kind": "password", "name": "DB_PASSWORD", "count": 1},
    ]
    known = {
        "redactions": {"known-value": 1, "password": 2},
        "findings": (named and findings) or None,
    }
    return conversation.deliver(person.api, talk.session(), known)


def test_a_secret_is_named_leads_to_its_turn_and_is_marked_as_rotated(browser, site, member):
    ada, bob = member("ada"), member("bob")
    leaking(bob)
    leaking(ada)
    page = signed_in(browser, site.url, ada.token)
    page.goto("/secrets")
    row = page.locator("li:has-text('STRIPE_KEY')")

    assert re.search(f"In 2 traces, of 2 people.*{ada.email}.*turn 2", row.inner_text(), re.S)
    assert "turn 3" in page.inner_text("li:has-text('DB_PASSWORD')")
    assert "turn 4" in page.inner_text("li:has-text('No name known')")
    follow(page, "li:has-text('STRIPE_KEY') >> text=turn 2")
    assert page.evaluate(MATCH_IN_VIEW) == "REDACTED:env-stripe-key"
    page.go_back()
    follow(page, "li:has-text('STRIPE_KEY') button")
    assert "1 still to rotate" in row.inner_text()
    follow(page, "text=STRIPE_KEY")
    assert page.locator("main li button").all_inner_texts() == ["Undo"]  # Bob's is not hers.
    assert f"Rotated by {ada.email}" in page.inner_text("main")


@pytest.mark.engines
def test_a_rotated_secret_is_listed_again_when_it_leaks_again(member):
    admin, bob = member("admin", admin=True), member("bob")
    leaking(bob, named=False)
    assert re.search("known-value No name known .* password No name", admin.web.read("/secrets"))
    assert "turn 4" in admin.web.read("/secrets", kind="password")
    conversation, session = Talk().prompt("Hi"), talk.session()

    def deliver(count):
        findings = [{"kind": "key", "name": "API_KEY", "count": count}]
        known = {"redactions": {"key": count}, "findings": findings}
        conversation.prompt("More").deliver(bob.api, session, known)
        return "Rotated" in admin.web.read("/secrets", name="API_KEY")

    deliver(1)
    action, fields = form_in(admin.web.get("/secrets"), 'value="API_KEY"')
    admin.web.post(action, data=fields)
    assert (deliver(1), deliver(2)) == (True, False)

    findings = [{"kind": "key", "name": "API_KEY", "count": 1}]
    Talk().prompt("Later").deliver(bob.api, session, {"findings": findings})
    admin.web.post(action, data=fields)  # From a page that was read before that trace came.
    assert "1 still to rotate" in admin.web.read("/secrets")


def test_a_conclusion_has_its_steps_and_transcript_and_can_be_forgotten(browser, site, member):
    ada, bob, session = member("ada"), member("bob"), talk.session()
    conversation = Talk().prompt("Hello").prompt("Why?", promptId="second").say("An otter")
    steps = [
        {"type": "text", "text": "I will look"},
        {"type": "tool", "name": "Bash", "ok": False, "duration_ms": 2000},
    ]
    turn = talk.add_searching_turn(
        ada.api, session, ["x"], (conversation.id, "second"), final_text="An otter", steps=steps
    )
    page = signed_in(browser, site.url, ada.token)

    page.goto(ada.web.links("/search", "#match", q="otter")[0])
    assert page.evaluate(MATCH_IN_VIEW) == "otter"
    assert page.inner_text(".brief").split() == ["I", "will", "look", "Bash", "Failed", "2", "s"]
    trace = conversation.deliver(ada.api, session)
    assert ada.web.links(f"/searches/{turn}", "/traces/") == [f"/traces/{trace}?turn=2#turn-2"]
    assert bob.web.submit(f"/searches/{turn}/forget").status_code == 403

    follow(page, "text=Forget…")
    follow(page, "text=Forget it")
    assert "is forgotten" in page.inner_text("[role=status]")
    assert [ada.web.get(x).status_code for x in (f"/searches/{turn}", f"/traces/{trace}")] == [
        404
    ] * 2
