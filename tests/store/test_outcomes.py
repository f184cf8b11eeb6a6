import itertools

import msgspec
import pytest

from tests.support import bundles
from wind.store import sessions

pytestmark = pytest.mark.engines


def outcome(team, caller, session):
    return sessions.get(team.store, caller, session.id).outcome


def test_hits_and_usage_carry_the_outcome_and_the_last_note(team, admin):
    kept, dropped, bob = bundles.session(), bundles.session(), team.member("bob")
    team.deliver(admin, kept, "walrus-dictionary")
    team.deliver(admin, dropped, "walrus-redis")
    team.note(admin, dropped, "Paused", "2026-01-01T00:00:00Z")
    team.note(admin, dropped, "Slower than before")
    team.settle(admin, dropped, "abandoned")

    def found(**filters):
        return {(hit.outcome, hit.note) for hit in team.search(bob, "walrus", **filters)}

    assert found() == {("open", None), ("abandoned", "Slower than before")}
    assert found(outcome="abandoned") == {("abandoned", "Slower than before")}
    assert found(outcome="merged") == set()
    used = {row.keys["outcome"]: row.tokens.input for row in team.usage(bob, "outcome")}
    assert used == {"open": 7, "abandoned": 7}


@pytest.mark.parametrize(
    ("reported", "expected"),
    [(["open", "abandoned", "open"], "open"), (["abandoned", "merged", "abandoned"], "merged")],
)
def test_the_order_of_arrival_does_not_matter(team, admin, reported, expected):
    for order in itertools.permutations(enumerate(reported, 1)):
        session = bundles.session()
        for day, one in order:
            team.settle(admin, session, one, f"2026-01-0{day}T00:00:00Z")

        assert outcome(team, admin, session) == expected


def test_only_the_owner_says_what_became_of_a_session(team, admin):
    session = bundles.session()
    team.deliver(admin, session, "walrus")

    team.settle(team.member("bob"), msgspec.structs.replace(session, joined=True), "merged")

    assert outcome(team, admin, session) == "open"


def test_a_hit_has_no_note_that_its_reader_may_not_read(team, admin):
    session, bob = bundles.session(), team.member("bob")
    team.note(admin, session, "Between us")
    team.deliver(bob, msgspec.structs.replace(session, joined=True), "walrus")
    sessions.set_visibility(team.store, admin, session.id, "private")

    assert [hit.note for hit in team.search(bob, "walrus")] == [None]
