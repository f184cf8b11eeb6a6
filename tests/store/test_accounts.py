from datetime import timedelta

import msgspec
import pytest

from tests.support import bundles
from wind.errors import Forbidden, NotFound, Refused
from wind.records import Member
from wind.store import accounts, logins, projects, sessions, tokens

pytestmark = pytest.mark.engines


def test_no_admin_can_get_a_token_that_opens_anothers_private_sessions(team, admin):
    first = accounts.add_member(team.store, admin, " Bob@Example.com ", admin=False)
    assert tokens.authenticate(team.store, first).email == "bob@example.com"

    accounts.remove_member(team.store, admin, "bob@example.com")

    with pytest.raises(Refused):
        accounts.add_member(team.store, admin, "bob@example.com", admin=False)
    assert accounts.members(team.store, admin) == [Member("ada@example.com", True)]
    assert team.member("bob") is not None
    assert tokens.authenticate(team.store, first) is None


def test_an_organization_keeps_an_admin(team, admin):
    bob = team.member("bob")

    with pytest.raises(Forbidden):
        accounts.set_admin(team.store, bob, bob.email, admin=True)
    with pytest.raises(Refused, match="only admin"):
        accounts.remove_member(team.store, admin, admin.email)
    accounts.set_admin(team.store, admin, bob.email, admin=True)
    accounts.set_admin(team.store, admin, admin.email, admin=False)

    assert [one.admin for one in accounts.members(team.store, bob)] == [False, True]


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
