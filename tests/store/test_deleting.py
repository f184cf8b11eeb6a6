from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from tests.support import bundles
from tests.support.bundles import PROJECT
from wind.errors import Forbidden, Forgotten, Unavailable
from wind.records import Commit, MadeCommit, rfc3339
from wind.store import accounts, backlog, deleting, loose_blobs, projects, retention, sessions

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
    team.deliver(bob, shared := bundles.session(), "shared", "c")
    fill(team, bob, private := bundles.session("private"), "private")

    for caller in (eve, msgspec.structs.replace(admin, agent=True)):
        with pytest.raises(Forbidden):
            deleting.forget(team.store, caller, "c")
    deleting.forget(team.store, admin, "c")

    assert ([x.opening for x in team.traces(bob)], len(team.turns(bob))) == (["private"], 1)
    team.deliver(bob, private, "resumed", "c", revision=2)
    with pytest.raises(Forgotten):
        team.deliver(bob, shared, "resumed", "c", revision=2)


def test_a_conversation_with_no_trace_is_forgotten_by_its_turn(team, admin):
    team.report(admin, bundles.session(title=WORD), WORD)

    deleting.forget(team.store, admin, team.turns(admin)[0].id)

    assert team.place.holders_of(MIDDLE) == []


def fail(*arguments, **options):
    raise Unavailable("it is down", hint="wait")


def test_no_failure_leaves_a_blob_without_a_row_or_a_row_without_its_blob(team, admin):
    kept = team.deliver(admin, session := bundles.session(), "kept")
    team.deliver(admin, session, WORD, "c")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(team.store.blobs, "clear", fail)
        with pytest.raises(Unavailable):
            deleting.forget(team.store, admin, "c")
        patch.setattr(sessions, "enter", fail)
        with pytest.raises(Unavailable):
            team.deliver(admin, session, WORD, "never-stored")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(deleting, "untitle_empty", fail)
        deleting.forget(team.store, admin, "kept")
    loose_blobs.settle_all(team.store)

    assert (list(team.place.bundles().values()), len(team.traces(admin))) == ([kept], 1)


@pytest.mark.parametrize("days", [0, 7])
def test_taking_a_setting_back_stops_the_deleting(team, admin, days, monkeypatch):
    for name in "abc":
        team.deliver(admin, bundles.session(), name, ended_at=ago(9))
    clear = team.store.blobs.clear

    def clear_then_undo(*arguments, **options):
        clear(*arguments, **options)
        projects.set_retention(team.store, admin, PROJECT, None)

    monkeypatch.setattr(team.store.blobs, "clear", clear_then_undo)

    assert (retain(team, admin, days), len(team.place.bundles())) == (1, 2)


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
