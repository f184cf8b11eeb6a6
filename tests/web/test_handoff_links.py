import pytest

from tests.support import bundles
from tests.web.browser import links_in, text_of
from tests.web.talk import Talk


@pytest.mark.engines
def test_a_hand_off_is_linked_both_ways_for_those_who_may_read_each(member):
    ada, bob = member("ada"), member("bob")

    def deliver(who, visibility, prompt, continues=None):
        shape = {"session": {"continues": continues, "continues_turn": 1}}
        return (
            Talk().prompt(prompt).say("Done.").deliver(who.api, bundles.session(visibility), shape)
        )

    hidden = deliver(ada, "private", "The walrus")
    shared = deliver(ada, "organization", "Go on", hidden)
    bobs = deliver(bob, "private", "Go further", shared)

    def linked(who, trace):
        links = links_in(who.web.get(f"/traces/{trace}"), "/traces/")
        return [x for x in (hidden, shared, bobs) if x != trace and x in str(links)]

    assert (linked(ada, hidden), linked(ada, shared)) == ([shared], [hidden])
    assert (linked(bob, shared), linked(bob, bobs)) == ([bobs], [shared])
    assert "walrus" not in text_of(bob.web.get(f"/traces/{shared}"))
    assert [one["id"] for one in ada.api.get(f"/v1/traces/{hidden}/quoted-by").json()] == [shared]
