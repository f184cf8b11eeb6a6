"""What was taken back stays so, whichever older copy of the database returns."""

import random
import shutil

import pytest

from tests.support import bundles
from tests.support.bundles import PROJECT
from tests.support.team import Team
from wind.model.messages import hashed
from wind.store import backlog, projects, revocations, schema, sessions
from wind.store.accounts import membership, tokens
from wind.store.engines.log_storage import LogFolder
from wind.store.lifecycle import backup, deleting, replay, restore, retention
from wind.util.errors import Forgotten, Unavailable

pytestmark = pytest.mark.engines

WORD = "qxylophonq"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "backup.zip"


def restore_into(team, source, file, log=None):
    """With the keys of the source's bucket, as its own machine has them."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in source.place.env.items():
            patch.setenv(name, value)
        team.plan = restore.plan(team.store, file, log)
    restore.load(team.store, file, with_local=True, planned=team.plan)
    assert not any(backlog.drain(team.store))
    return team


def fail(*arguments):
    raise Unavailable("it is down", hint="wait")


def log_of(team):
    return [team.store.log.open(path).read() for path in team.store.log.paths("")]


def test_a_restore_replays_all_that_came_after_the_backup(teams, team, admin, engine, file):
    bob, carol = team.member("bob", admin=True), team.member("carol")
    spare, shared = tokens.add(team.store, bob, "spare"), bundles.session()
    hidden, later = bundles.session(), bundles.session()
    gone = team.deliver(bob, bundles.session(title=WORD), WORD, "own")
    team.report(bob, shared, WORD, "own")
    team.deliver(bob, shared, WORD, "barred")
    team.deliver(bob, bundles.session("private"), "private copy", "barred")
    team.deliver(bob, hidden, "hidden")
    team.deliver(carol, shared, "kept", ended_at="2020-01-01T00:00:00Z")
    team.deliver(carol, bundles.session(project="bare"), WORD, "counted")
    projects.set_retention(team.store, admin, PROJECT, 30)
    backup.write(team.store, file)

    deleting.forget(team.store, bob, "own")
    deleting.forget(team.store, admin, "barred")
    tokens.revoke(team.store, bob, hashed(spare)[:12])
    membership.set_admin(team.store, admin, bob.email, admin=False)
    membership.remove_member(team.store, admin, carol.email)
    team.deliver(bob, later, "later")
    for session in (hidden, later):
        sessions.set_visibility(team.store, bob, session.id, "private")
    projects.set_retention(team.store, admin, PROJECT, None)
    projects.set_retention(team.store, admin, "bare", 0)
    retention.enforce(team.store)
    team.deliver(dan := team.member("dan"), shared, "dans")
    deleting.forget(team.store, dan, "dans")
    copy = restore_into(teams(engine), team, file)

    assert (copy.plan.is_covered, copy.place.holders_of("ylophon")) == (True, [])
    assert tokens.authenticate(copy.store, spare) is None
    assert membership.members(copy.store, admin) == membership.members(team.store, admin)[:2]
    copy.deliver(bob, later, "later")
    assert sorted(x.opening for x in copy.traces(admin)) == ["", "kept"]
    assert {"private copy", "hidden", "later"} < {x.opening for x in copy.traces(bob)}
    with pytest.raises(Forgotten):
        copy.put(bob, gone)
    with pytest.raises(Forgotten):
        copy.deliver(copy.member("dan"), shared, "dans")
    assert sorted(log_of(copy)) == sorted(log_of(team))
    for text in (b"ylophon", b"example.com", b"bare", b"barred"):
        assert text not in b"".join(log_of(team))


@pytest.mark.parametrize("days", [30, 0])
def test_what_expired_stays_gone_once_the_period_is_longer(teams, team, admin, engine, file, days):
    old = bundles.session(title=WORD)
    team.deliver(admin, old, WORD, "old", ended_at="2020-01-01T00:00:00Z")
    team.deliver(admin, bundles.session(project="other"), "kept", ended_at="2020-01-01T00:00:00Z")
    if not days:
        team.report(admin, old, WORD, "reported")
    backup.write(team.store, file)
    for period in (days, None):
        projects.set_retention(team.store, admin, PROJECT, period)
        retention.enforce(team.store)

    copy = restore_into(teams(engine), team, file)

    assert (copy.traces(admin), copy.usage(admin)) == (team.traces(admin), team.usage(admin))
    assert (copy.place.holders_of("ylophon"), len(copy.place.bundles())) == ([], 1)
    copy.deliver(admin, old, "imported since", "later", ended_at="2020-01-01T00:00:00Z")
    copy.store.run(schema.revocations.delete())  # As if the log were found only now.
    replay.catch_up(copy.store)
    assert len(copy.place.bundles()) == 2


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize("seed", range(2))
def test_no_backup_shows_more_than_the_store_does_now(teams, team, admin, seed, tmp_path):
    rng, people = random.Random(seed), [admin, team.member("bob"), team.member("eve")]
    owned = [(rng.choice(people), bundles.session()) for _ in range(6)]
    for number, (owner, session) in enumerate(owned * 2):
        team.deliver(owner, session, f"c{number}")
    for step in range(12):
        if step % 4 == 0:
            backup.write(team.store, tmp_path / f"{step}.zip")
        owner, session = rng.choice(owned)
        if rng.random() < 0.3:
            deleting.forget(team.store, admin, rng.choice(team.traces(admin)).document["id"])
        else:
            visibility = rng.choice(["private", "organization"])
            sessions.set_visibility(team.store, owner, session.id, visibility)

    def seen(team, who):
        return {one.opening for one in team.traces(who)}

    for path in tmp_path.glob("*.zip"):
        copy = restore_into(teams("sqlite"), team, path)
        assert all(seen(copy, who) <= seen(team, who) for who in people)
        assert set().union(*(seen(copy, x) for x in people)) == set().union(
            *(seen(team, x) for x in people)
        )


@pytest.mark.engines("sqlite")
def test_in_place_the_log_outlives_the_store_and_is_no_new_stores(team, admin, file):
    team.deliver(admin, bundles.session(), "gone")
    backup.write(team.store, file)
    deleting.forget(team.store, admin, "gone")

    def emptied():
        shutil.rmtree(team.place.folder)
        return Team(team.place)

    again = restore_into(emptied(), team, file)
    assert (again.plan.is_covered, again.traces(admin)) == (True, [])
    new = emptied()
    new.deliver(ada := new.member("ada"), bundles.session(), "gone")
    assert (replay.catch_up(new.store).entries, len(new.traces(ada))) == ({}, 1)


@pytest.mark.engines("sqlite")
def test_a_log_that_is_missing_stale_or_damaged_does_not_cover(teams, team, admin, file, tmp_path):
    team.deliver(admin, bundles.session(), "one")
    membership.set_admin(team.store, admin, team.member("bob").email, admin=True)
    stale = shutil.copytree(team.store.log.name, tmp_path / "stale")
    backup.write(team.store, file)
    deleting.forget(team.store, admin, "one")
    moved = shutil.move(team.store.log.name, tmp_path / "moved")
    empty = teams("sqlite").store

    def covers(log):
        return restore.plan(empty, file, log and str(log)).is_covered

    assert [covers(x) for x in (None, stale, tmp_path / "typo", moved)] == [False] * 3 + [True]
    max(moved.glob("*/*.json")).write_text("{")
    assert not covers(moved)
    plan = restore.plan(empty, file)
    assert (plan.traces, plan.tokens, plan.members, plan.shared_sessions) == (1, 2, 2, 1)


@pytest.mark.engines("sqlite")
def test_a_backup_restores_even_if_the_place_of_its_log_is_down(
    teams, team, admin, file, monkeypatch
):
    team.deliver(admin, bundles.session(), "one")
    backup.write(team.store, file)
    copy = teams("sqlite")
    monkeypatch.setattr(LogFolder, "paths", fail)

    restore_into(copy, team, file)

    assert (copy.plan.is_covered, len(copy.traces(admin))) == (False, 1)


def test_a_change_holds_while_the_log_is_down_and_reaches_it_later(team, admin):
    token = tokens.add(team.store, admin, "")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(team.store.log, "put", fail)
        tokens.revoke(team.store, admin, hashed(token)[:12])
    assert (tokens.authenticate(team.store, token), log_of(team)) == (None, [])

    revocations.publish(team.store)

    assert len(log_of(team)) == 1


def test_a_server_does_not_start_behind_its_log(server):
    ada, bob = (server.client(server.token(f"{name}@example.com")) for name in ("ada", "bob"))
    bob.delete(f"/v1/tokens/{bob.get('/v1/tokens').json()[0]['id']}").raise_for_status()
    server.kill()
    server.place.sql("UPDATE tokens SET revoked_at = NULL")  # As the database's own restore would.
    server.place.sql("DELETE FROM revocations")

    server.start()

    assert [one.get("/v1/me").status_code for one in (ada, bob)] == [200, 401]
