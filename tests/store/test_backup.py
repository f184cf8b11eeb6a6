import random
import threading
from contextlib import suppress

import msgspec
import pytest

from tests.support import bundles
from wind.model.records import Harness, Provenance
from wind.store import backlog, projects, schema, sessions
from wind.store.access import LOCAL_PERSON
from wind.store.accounts import tokens
from wind.store.lifecycle import backup, deleting, restore
from wind.util.errors import Forgotten, WindError

pytestmark = pytest.mark.engines

DERIVED = {
    "term_shards",
    "sections",
    "usage_totals",
    "contested_responses",
    "passages",
    "passage_texts",
    "made_commits",
    "written_lines",
    "written_files",
    "unread_counts",
    "mentions",
    "unscanned_traces",
}
WITH_THEIR_TRACE = {"segments", "traces", "redactions", "responses"}
OF_ONE_STORE = {"logins", "invitations", "blob_place", "loose_blobs"}
OF_THE_LOG = {"revocations", "revocation_log"}


def restored(teams, engine, path, with_local=True):
    team = teams(engine)
    team.loaded = restore.load(team.store, path, with_local=with_local)
    assert not any(backlog.drain(team.store))
    return team


def seen_by(team, caller):
    listed = team.traces(caller)
    return [
        listed,
        [sessions.get(team.store, caller, one.session.id) for one in listed],
        sorted(team.search(caller, "walrus"), key=str),
        team.turns(caller),
        sorted(team.usage(caller, "model", "person", "session", "day", "billing"), key=str),
        tokens.listing(team.store, caller),
        projects.listing(team.store, caller),
        team.place.sql("SELECT * FROM redactions"),
        team.place.bundles(),
    ]


def test_every_table_is_backed_up_or_known_not_to_need_it():
    tables = {one.__name__ for one in vars(schema).values() if isinstance(one, schema.Table)}

    copied = {table.__name__ for table, _ in backup.TABLES}

    assert tables == copied | DERIVED | WITH_THEIR_TRACE | OF_ONE_STORE | OF_THE_LOG


@pytest.mark.parametrize("target", ["sqlite", "postgres"])
def test_a_backup_restores_whole_into_either_engine(teams, team, admin, target, tmp_path):
    bob, shared = team.member("bob"), bundles.session()
    scrubbed = Provenance(1, Harness("claude-code"), redactions={"password": 2})
    team.deliver(admin, shared, "A walrus", "one", provenance=scrubbed)
    team.deliver(bob, bundles.session("private"), "Bob's walrus", "two")
    team.report(bob, shared, "Reported walrus")
    team.note(bob, shared, "Noted")
    team.settle(admin, shared, "abandoned")
    projects.set_retention(team.store, admin, "bare", 0)
    team.deliver(admin, bundles.session(project="bare"), "counted")
    forgotten = team.deliver(admin, shared, "gone")
    deleting.forget(team.store, admin, "gone")

    path = tmp_path / "backup.zip"
    assert backup.write(team.store, path) == backup.Written(3)
    copy = restored(teams, target, path)

    assert path.stat().st_mode & 0o777 == 0o600
    assert [seen_by(copy, one) for one in (admin, bob)] == [seen_by(team, x) for x in (admin, bob)]
    with pytest.raises(Forgotten):
        copy.put(admin, forgotten)
    new = bundles.session(project="new")
    copy.deliver(carol := copy.member("carol", "new"), new, "later")
    copy.report(carol, new, "later")
    assert len(copy.search(carol, "later")) == 2
    with pytest.raises(WindError, match="not empty"):
        restore.load(copy.store, path, with_local=True)


def test_a_backup_of_a_busy_store_is_consistent(teams, team, admin, engine, tmp_path):
    kept = [(bundles.session(), f"kept{number}") for number in range(8)]
    for session, name in kept:
        team.deliver(admin, session, name)
    done = threading.Event()

    def churn():
        rng, revision = random.Random(1), 1
        while not done.is_set():
            revision += 1
            team.deliver(admin, *rng.choice(kept), revision=revision)
            session, name = bundles.session(project=f"p{revision}"), f"brief{revision}"
            team.report(member := team.member(name), session, name, name)
            team.deliver(member, session, name)
            deleting.forget(team.store, member, name)

    (busy := threading.Thread(target=churn)).start()
    try:
        written = [backup.write(team.store, tmp_path / f"{number}.zip") for number in range(4)]
        assert busy.is_alive()
    finally:
        done.set()
        busy.join()

    for number, outcome in enumerate(written):
        copy = restored(teams, "sqlite", tmp_path / f"{number}.zip")
        assert (outcome.damaged, len(copy.search(admin, "kept"))) == ([], len(kept))


@pytest.mark.engines("sqlite")
def test_the_local_persons_traces_do_not_move_to_a_teams_database(teams, team, admin, tmp_path):
    session = bundles.session("private", title="qsecretq", project="qsecretq")
    team.deliver(LOCAL_PERSON, session, "qsecretq")
    team.note(LOCAL_PERSON, session, "qsecretq")
    team.deliver(admin, bundles.session(), "ours")
    backup.write(team.store, path := tmp_path / "backup.zip")

    moved = restored(teams, "postgres", path, with_local=False)

    assert (msgspec.structs.astuple(moved.loaded), moved.place.holders_of("qsecretq")) == (
        (1, 1),
        [],
    )
    assert len(restored(teams, "sqlite", path).traces(LOCAL_PERSON)) == 1


def test_a_damaged_backup_restores_nothing_or_everything(teams, team, admin, engine, tmp_path):
    team.deliver(admin, bundles.session(), "walrus")
    backup.write(team.store, path := tmp_path / "backup.zip")
    data, rng, copy, refused = path.read_bytes(), random.Random(2), teams(engine), 0

    for place in rng.sample(range(len(data)), 40):
        flipped = data[:place] + bytes([data[place] ^ 4]) + data[place + 1 :]
        path.write_bytes(rng.choice([data[:place], flipped]))
        with suppress(WindError):
            restore.load(copy.store, path, with_local=True)
            assert copy.traces(admin) == team.traces(admin)
            copy = teams(engine)
            continue
        refused += 1
        assert copy.place.sql("SELECT count(*) FROM users") == [(1,)]
        assert copy.place.bundles() == {}
    assert refused > 20


@pytest.mark.engines("sqlite")
def test_a_backup_that_points_before_its_own_start_is_refused(teams, team, admin, tmp_path):
    backup.write(team.store, path := tmp_path / "backup.zip")
    data = bytearray(path.read_bytes())
    data[-3] ^= 4  # The top byte of the offset of the zip's directory.
    path.write_bytes(data)

    with pytest.raises(WindError, match="not a whole backup"):
        restore.load(teams("sqlite").store, path, with_local=True)


@pytest.mark.engines("sqlite")
def test_a_bundle_that_has_rotted_is_named_and_the_rest_is_saved(teams, team, admin, tmp_path):
    for text in ("one", "two"):
        team.deliver(admin, bundles.session(), text)
    backup.write(team.store, path := tmp_path / "backup.zip")
    good = path.read_bytes()
    rotten = next(team.place.folder.glob("blobs/*/*/*"))
    rotten.write_bytes(rotten.read_bytes()[:-1])

    written = backup.write(team.store, path)

    assert (written, path.read_bytes()) == (backup.Written(1, [rotten.parent.name]), good)
    assert len(restored(teams, "sqlite", backup.incomplete(path)).traces(admin)) == 1


@pytest.mark.engines("sqlite")
def test_a_backup_replaces_only_a_backup_and_never_with_nothing(teams, team, admin, tmp_path):
    path, notes = tmp_path / "backup.zip", tmp_path / "notes.txt"
    notes.write_text("precious")
    backup.write(team.store, path)
    good = path.read_bytes()

    with pytest.raises(WindError, match="is empty"):
        backup.write(teams("sqlite").store, path)
    with pytest.raises(WindError, match="no backup"):
        backup.write(team.store, notes)

    assert (path.read_bytes(), notes.read_text()) == (good, "precious")
    team.deliver(admin, bundles.session(), "walrus")
    assert (backup.write(team.store, path).traces, list(tmp_path.glob("*.incomplete"))) == (1, [])
