from datetime import timedelta

import msgspec
import pytest

from tests.support import bundles
from wind.model.api import Member
from wind.model.messages import Filters
from wind.store import browsing, projects, sessions, traces
from wind.store.accounts import invitations, logins, membership, tokens
from wind.store.lifecycle import deleting
from wind.util.errors import Forbidden, NotFound, Refused

pytestmark = pytest.mark.engines


def invite(team, admin, email="bob@example.com", as_admin=False):
    return membership.invite(team.store, admin, email, admin=as_admin).invitation


def joined(team, admin, email):
    return invitations.accept(team.store, invite(team, admin, email))


def test_an_invitation_works_once_and_never_for_someone_who_has_had_a_token(team, admin):
    def refused(code):
        with pytest.raises(Refused, match="expired"):
            invitations.accept(team.store, code)

    replaced, expired = invite(team, admin), invite(team, admin)
    refused(replaced)
    team.place.sql("UPDATE invitations SET expires_at = '2020'")
    refused(expired)
    assert invitations.pending(team.store, admin.organization_id) == {"bob@example.com": None}
    withdrawn = invite(team, admin)
    membership.remove_member(team.store, admin, "bob@example.com")
    used = invite(team, admin, as_admin=True)
    refused(withdrawn)
    with pytest.raises(Refused, match="only admin"):  # He may never accept.
        membership.set_admin(team.store, admin, admin.email, admin=False)

    assert tokens.authenticate(team.store, used) is None
    assert tokens.authenticate(team.store, invitations.accept(team.store, used)).admin
    refused(used)
    overtaken = invite(team, admin, "eve@example.com")
    team.member("eve")
    refused(overtaken)
    assert team.place.holders_of(used) == []


def test_no_admin_can_get_a_token_that_opens_anothers_private_sessions(team, admin):
    first = joined(team, admin, " Bob@Example.com ")
    assert tokens.authenticate(team.store, first).email == "bob@example.com"

    membership.remove_member(team.store, admin, "bob@example.com")

    with pytest.raises(Refused):
        membership.invite(team.store, admin, "bob@example.com", admin=False)
    assert membership.members(team.store, admin) == [Member("ada@example.com", True)]
    assert team.member("bob") is not None
    assert tokens.authenticate(team.store, first) is None


def test_one_address_in_two_organizations_is_two_members(team, admin):
    eve = team.member("eve", "rival")
    team.deliver(eve, bundles.session(), "walrus")

    token = joined(team, admin, eve.email)

    twin = tokens.authenticate(team.store, token)
    assert (twin.organization, team.traces(twin)) == ("default", [])
    with pytest.raises(Refused, match="connected in rival"):
        team.deliver(twin, bundles.session(account=eve.email, organization="rival"), "spooled")
    with pytest.raises(Refused, match="several organizations"):
        team.member("eve")
    membership.remove_member(team.store, admin, eve.email)
    assert len(tokens.listing(team.store, eve)) == 1
    assert len(team.traces(team.member("eve", "rival"))) == 1


def test_a_member_keeps_their_own_in_a_session_that_turns_private(team, admin):
    bob, session = team.member("bob"), bundles.session()
    for who, word in ((admin, "walrus"), (bob, "okapi")):
        team.deliver(who, session, f"A {word} animal", word, branch=word)
        team.report(who, session, f"Reported {word} animal", f"reported-{word}")
        team.note(who, session, word)

    sessions.set_visibility(team.store, admin, session.id, "private")

    def listed(words=""):
        asked = {"words": words, "visibility": "", "limit": 9, "offset": 0}
        return browsing.activity(team.store, bob, Filters(), **asked)

    own = traces.get(team.store, bob, "okapi")
    seen = [
        team.traces(bob),
        team.turns(bob),
        listed(),
        own.session.notes,
        team.search(bob, "animal"),
    ]
    assert ([len(x) for x in seen], "walrus" in str(seen)) == ([1, 1, 1, 1, 2], False)
    assert (team.input_tokens(bob), listed()[0].traces, listed("walrus")) == (7, 1, [])
    shared_agent = msgspec.structs.replace(bob, agent=True, shared_only=True)
    assert team.traces(shared_agent) == team.traces(team.member("eve", admin=True)) == []
    with pytest.raises(NotFound):
        team.deliver(bob, msgspec.structs.replace(session, joined=True), "more")
    for reference in ("okapi", team.turns(bob)[0].id):
        deleting.forget(team.store, bob, reference)
    assert (listed(), len(team.traces(admin)), len(team.turns(admin))) == ([], 1, 1)


def test_an_organization_keeps_an_admin(team, admin):
    bob = team.member("bob")

    with pytest.raises(Forbidden):
        membership.set_admin(team.store, bob, bob.email, admin=True)
    with pytest.raises(Refused, match="only admin"):
        membership.remove_member(team.store, admin, admin.email)
    membership.set_admin(team.store, admin, bob.email, admin=True)
    membership.set_admin(team.store, admin, admin.email, admin=False)

    assert [one.admin for one in membership.members(team.store, bob)] == [False, True]


def test_a_login_ends_with_its_token_and_a_code_works_once(team, admin, monkeypatch):
    bob = team.member("bob")
    cookie, code = logins.begin(team.store, bob), logins.make_code(team.store, bob)
    monkeypatch.setattr(logins, "CODE_LIFE", timedelta(seconds=-1))

    assert logins.redeem(team.store, logins.make_code(team.store, bob)) is None
    assert (logins.find(team.store, code), logins.redeem(team.store, cookie)) == (None, None)
    assert [logins.redeem(team.store, code) for _ in range(2)] == [bob, None]
    [adas, bobs] = tokens.listing(team.store, admin)
    assert tokens.listing(team.store, bob) == [msgspec.structs.replace(bobs, current=True)]
    with pytest.raises(NotFound):
        tokens.revoke(team.store, bob, adas.id)
    assert logins.find(team.store, cookie) == bob
    tokens.revoke(team.store, admin, bobs.id)
    assert (logins.find(team.store, cookie), team.place.holders_of(cookie)) == (None, [])


def test_all_that_is_in_a_session_follows_its_visibility(team, admin):
    bob = team.member("bob")
    team.deliver(bob, session := bundles.session("private"), "walrus")
    team.report(bob, session, "walrus")

    def seen():
        found = (team.traces, team.turns, team.usage, lambda who: team.search(who, "walrus"))
        return [len(one(admin)) for one in found] + [len(projects.listing(team.store, admin))]

    assert seen() == [0] * 5
    sessions.set_visibility(team.store, bob, session.id, "organization")
    assert seen() == [1, 1, 1, 2, 1]
    with pytest.raises(Forbidden):
        sessions.set_visibility(team.store, admin, session.id, "private")
    sessions.set_visibility(team.store, bob, session.id, "private")
    team.deliver(bob, msgspec.structs.replace(session, visibility="organization"), "later")
    assert seen() == [0] * 5


def test_the_order_of_hits_tells_nothing_of_what_others_hold(team, admin):
    for text in ("walrus walrus walrus, then an okapi", "okapi okapi okapi, then a walrus", "seal"):
        team.deliver(admin, bundles.session(), text, text[:4])
    eve = team.member("eve", "rival")
    orders = []

    for word, count in (("okapi", 3), ("walrus", 9)):
        for number in range(count):
            team.deliver(eve, bundles.session("private"), word, f"{word}{number}")
        orders.append([hit.trace for hit in team.search(admin, "walrus okapi")])

    assert (len(orders[0]), orders[0]) == (2, orders[1])


def test_a_turn_with_more_of_the_words_ranks_first(team, admin):
    for name, text in (
        ("dense", "okapi okapi, a walrus walrus"),
        ("thin", f"okapi {'x ' * 99} walrus"),
    ):
        team.deliver(admin, bundles.session(), text, name)

    assert team.search(admin, "walrus okapi")[0].snippet.startswith("okapi okapi")
