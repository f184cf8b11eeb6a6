from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from tests.support import bundles
from tests.support.bundles import PROJECT
from wind.model.messages import hashed
from wind.model.records import Commit, MadeCommit, rfc3339
from wind.store import backlog, loose_blobs, projects, sessions, tombstones, turns
from wind.store.accounts import membership
from wind.store.lifecycle import deleting, retention
from wind.util.errors import Forbidden, Forgotten, Refused, Unavailable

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


def test_an_admin_deletes_only_what_they_can_see_and_bars_it_everywhere(team, admin):
    bob, eve = team.member("bob"), team.member("eve")
    team.deliver(bob, shared := bundles.session(), "shared", "c")
    fill(team, bob, private := bundles.session("private"), "private")
    late_record = team.turns(bob)[0].record

    for caller in (eve, msgspec.structs.replace(admin, agent=True)):
        with pytest.raises(Forbidden):
            deleting.forget(team.store, caller, "c")
    deleting.forget(team.store, admin, "c")

    assert ([x.opening for x in team.traces(bob)], len(team.turns(bob))) == (["private"], 1)
    assert tombstones.of(team.store, bob.id) == {hashed("c")}
    for session in (private, shared, bundles.session()):
        with pytest.raises(Forgotten):
            team.deliver(bob, session, "resumed", "c", revision=2)
        with pytest.raises(Forgotten):
            team.report(bob, session, "resumed", "c")
    with pytest.raises(Forgotten):
        turns.add_record(team.store, bob, late_record)
    with pytest.raises(Refused, match="admin has forgotten"):
        sessions.set_visibility(team.store, bob, private.id, "organization")
    deleting.forget(team.store, bob, "c")
    sessions.set_visibility(team.store, bob, private.id, "organization")
    team.deliver(eve, bundles.session(), "another's, by the same id", "c")
    assert [x.owner for x in team.traces(admin)] == [eve.email]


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
    counters = [admin, *membership.operators(team.store, admin.organization)]
    assert [retention.at_stake(team.store, x, PROJECT, 30)["trace"] for x in counters] == [1, 2]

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


def test_work_that_ended_later_is_no_late_copy_whatever_its_revision(team, admin):
    team.deliver(admin, session := bundles.session(), "old", "c", revision=3, ended_at=ago(9))
    retain(team, admin, 7)
    retain(team, admin, None)

    with pytest.raises(Forgotten):
        team.deliver(admin, session, "older", "c", revision=2, ended_at=ago(10))
    team.deliver(admin, session, "on a second machine", "c", ended_at=ago(0))

    assert [x.opening for x in team.traces(admin)] == ["on a second machine"]


def test_a_setting_needs_a_yes_if_it_deletes_and_a_name_that_is_a_project(team, admin):
    bob = team.member("bob")
    team.deliver(admin, bundles.session(), "fresh", ended_at=ago(0))
    team.deliver(bob, bundles.session("private"), "old", ended_at=ago(40))
    team.note(admin, bundles.session(project="noted"), "A note", ago(40))
    team.report(admin, bundles.session(project="searched"), "A search")
    team.deliver(bob, bundles.session("private", project="hidden"), "fresh")
    team.deliver(team.member("eve", "rival"), bundles.session(project="rival"), "x")

    def needs_yes(name, days, new=False):
        return retention.check(team.store, admin, name, days, new=new)

    assert [needs_yes(PROJECT, days) for days in (None, 90, 30, 0)] == [False, False, True, True]
    assert [needs_yes("noted", days) for days in (90, 30, 0)] == [False, True, True]
    assert [needs_yes("searched", days) for days in (1, 0)] == [False, True]
    for name in ("hidden", "rival", "unheard-of"):  # Nothing tells these three apart.
        with pytest.raises(Refused, match=f"no project {name}$"):
            needs_yes(name, None)
        assert needs_yes(name, 90, new=True)
    for typed in ("app", "example.com/apq", "Example.com/App"):
        with pytest.raises(Refused, match=f"did you mean {PROJECT}"):
            needs_yes(typed, 90)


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
    assert (list(backlog.drain(team.store)), team.input_tokens(admin)) == ([], 14)
