"""Access rules that only an unusual caller meets."""

import pytest
from msgspec import structs

from tests.support import bundles
from wind.model.messages import Query, Question
from wind.model.records import MadeCommit
from wind.server import search_routes
from wind.store import sessions
from wind.store.accounts import membership, tokens
from wind.store.attribution import claims
from wind.store.lifecycle import deleting
from wind.util.errors import Forbidden, Refused


@pytest.mark.parametrize("stored", ["private", "organization", None])
@pytest.mark.parametrize("claimed", ["private", "organization"])
def test_an_agent_reads_private_sessions_only_if_its_own_is_private(team, admin, stored, claimed):
    team.deliver(admin, bundles.session("private"), "walrus")
    own = bundles.session(stored or claimed)
    if stored:
        team.note(admin, own, "So that the store knows it")

    agent = sessions.as_agent_of(team.store, admin, own.id, claimed)

    assert len(team.search(agent, "walrus")) == ("organization" not in (stored, claimed))


def test_why_quotes_nothing_from_another_organizations_trace_of_the_same_id(team, admin):
    session, commits = bundles.session(), [MadeCommit("a" * 40, "", 1, "Change")]
    callers = [team.member("eve", "rival"), admin]
    for caller in callers:
        team.deliver(caller, session, caller.email, "same", commits=commits)

    for caller in callers:
        found = claims.find(team.store, caller, Question([], ["a" * 40], [], []))
        assert [head.prompt for head in found.turns] == [caller.email]


def test_a_search_that_names_a_shared_session_finds_nothing_private(team, admin):
    team.deliver(admin, bundles.session("private"), "walrus")

    asked = [Query("walrus", 5, session=bundles.session(x)) for x in ("private", "organization")]

    assert [len(search_routes._search(team.store, admin, x).hits) for x in asked] == [1, 0]


def test_a_trace_is_refused_where_more_could_read_it_than_its_sender_meant(team, admin):
    bob, shared = team.member("bob"), bundles.session()
    team.deliver(admin, shared, "walrus")

    with pytest.raises(Refused, match="joined as private"):
        team.deliver(bob, structs.replace(shared, joined=True, visibility="private"), "okapi")
    with pytest.raises(Refused, match="connected as"):
        team.deliver(bob, bundles.session("private", account=admin.email), "okapi")
    assert len(team.traces(bob)) == 1


def test_an_admins_agent_forgets_nobody_elses_trace(team, admin):
    team.deliver(team.member("bob"), session := bundles.session(), "walrus")
    agent = sessions.as_agent_of(team.store, admin, session.id, "organization")

    with pytest.raises(Forbidden, match="agent"):
        deleting.forget(team.store, agent, "walrus")
    assert len(team.traces(admin)) == 1


def test_a_removed_member_is_refused_even_with_a_token_that_escaped_revoking(team, admin):
    bob = team.member("bob")
    membership.remove_member(team.store, admin, bob.email)

    late = tokens.issue(team.store, bob.id, "Asked for during the removal")

    assert tokens.authenticate(team.store, late) is None
