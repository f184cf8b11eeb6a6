from datetime import UTC, datetime, timedelta

import pytest

from tests.support import bundles
from tests.support.bundles import PROJECT
from wind.errors import Forbidden, Forgotten
from wind.records import Commit, MadeCommit, rfc3339
from wind.store import accounts, backlog, deleting, projects, retention, sessions

pytestmark = pytest.mark.engines

WORD = "qxylophonq"  # No stemming or prefix compression hides its middle.
MIDDLE = "ylophon"


def ago(days):
    return rfc3339(datetime.now(UTC) - timedelta(days))


def fill(team, caller, session, text, **fields):
    """Every kind of text that a store holds."""
    commits = [MadeCommit("a" * 40, ago(0), 1, text)]
    known = {"branch": text, "cwd": text, "git_log": [Commit("a" * 40, text, text)]}
    team.report(caller, session, f"{text} reported", conversation="c")
    return team.deliver(caller, session, text, "c", commits=commits, **known, **fields)


def retain(team, admin, days):
    projects.set_retention(team.store, admin, PROJECT, days)
    return retention.enforce(team.store)


def test_forgetting_leaves_nothing_and_bars_every_later_copy(team, admin):
    late = fill(team, admin, session := bundles.session(title=WORD), WORD)
    team.deliver(admin, bundles.session(), "walrus")
    assert len(team.search(admin, WORD)) == 2

    deleting.forget(team.store, admin, "c")

    for attempt in (lambda: team.put(admin, late), lambda: fill(team, admin, session, WORD)):
        with pytest.raises(Forgotten):
            attempt()
    with pytest.raises(Forgotten):
        team.deliver(admin, bundles.session(), WORD, "c", revision=9)
    assert (team.place.holders_of(MIDDLE), len(team.place.bundles())) == ([], 1)
    assert (len(team.search(admin, "walrus")), team.input_tokens(admin)) == (1, 7)


def test_an_admin_forgets_only_what_they_can_see(team, admin):
    bob, eve = team.member("bob"), team.member("eve")
    team.deliver(bob, bundles.session(), "shared", "c")
    fill(team, bob, bundles.session("private"), "private")

    with pytest.raises(Forbidden):
        deleting.forget(team.store, eve, "c")
    deleting.forget(team.store, admin, "c")

    assert ([x.opening for x in team.traces(bob)], len(team.turns(bob))) == (["private"], 1)


def test_a_period_removes_what_is_older_and_no_late_copy_brings_it_back(team, admin):
    old, fresh = bundles.session(title=WORD), bundles.session()
    late = fill(team, admin, old, WORD, ended_at=ago(32))
    team.note(admin, old, WORD, ago(32))
    team.place.sql(f"UPDATE searching_turns SET time = '{ago(32)}'")
    team.deliver(admin, fresh, "recent", ended_at=ago(30))
    team.deliver(admin, bundles.session(project="other"), "elsewhere", ended_at=ago(99))
    team.deliver(rival := team.member("eve", "rival"), bundles.session(), "x", ended_at=ago(99))
    team.deliver(team.member("bob"), bundles.session("private"), WORD, "p", ended_at=ago(32))
    counters = [admin, *accounts.operators(team.store, admin.organization)]
    assert [retention.traces_at_stake(team.store, x, PROJECT, 30) for x in counters] == [1, 2]

    assert (retain(team, admin, 30), retention.enforce(team.store)) == (2, 0)

    with pytest.raises(Forgotten, match="retention"):
        team.deliver(admin, fresh, WORD, "never-seen", ended_at=ago(40))
    team.note(admin, fresh, WORD, ago(32))
    retain(team, admin, None)
    with pytest.raises(Forgotten, match="retention"):
        team.put(admin, late)
    assert (team.place.holders_of(MIDDLE), len(team.place.bundles())) == ([], 3)
    assert [x.opening for x in team.traces(admin)] == ["recent", "elsewhere"]
    assert len(team.traces(rival)) == 1


def test_resuming_what_expired_is_new_work_in_a_session_as_private_as_it_was(team, admin):
    team.deliver(admin, session := bundles.session(), "old", "c", ended_at=ago(9))
    sessions.set_visibility(team.store, admin, session.id, "private")
    retain(team, admin, 7)

    team.deliver(admin, session, "resumed", "c", revision=2)

    [trace] = team.traces(admin)
    assert (trace.session.title, trace.session.visibility) == ("Title", "private")


@pytest.mark.parametrize("when", ["before", "after"])
def test_retaining_no_content_keeps_status_and_counts_and_no_text(team, admin, when):
    session = bundles.session(title=WORD)
    if when == "before":
        retain(team, admin, 0)
    fill(team, admin, session, WORD)
    team.note(admin, session, WORD)
    unindexed = bundles.make(session, conversation="large", files=bundles.exchange(WORD))[1]
    team.put(admin, unindexed, index_up_to=0)

    if when == "after":
        retain(team, admin, 0)

    assert (team.place.holders_of(MIDDLE), team.place.bundles()) == ([], {})
    assert (len(team.traces(admin)), team.input_tokens(admin)) == (2, 14)
    assert [(turn.status, turn.searches[0].hits) for turn in team.turns(admin)] == [
        ("completed", 3)
    ]
    backlog.add_everything(team.store)
    assert (list(backlog.work_off(team.store)), team.input_tokens(admin)) == ([], 14)
