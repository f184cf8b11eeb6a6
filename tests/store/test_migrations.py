"""A store of version 1, whose rows are written by hand as that version wrote them."""

import hashlib
import io
import json
import zipfile

import pytest

from tests.support import bundles
from tests.support.team import Team
from wind.model.bundle import Bundle
from wind.model.messages import QUOTE_OPENS, hashed
from wind.model.records import trace_id
from wind.store import backlog, migrations, trace_rows, traces, usage_totals
from wind.store.accounts import tokens
from wind.store.engines.blobs import Key
from wind.store.lifecycle import backup, quotes, restore
from wind.util.errors import Forgotten, Refused

pytestmark = pytest.mark.engines

SESSION, STARTED = bundles.session(), "2026-03-10T12:00:00.000Z"
KEPT, QUOTING = (trace_id(SESSION.id, "claude-code", name) for name in ("kept", "quoting"))


def insert(place, table, *values):
    quoted = (f"'{x}'" if isinstance(x, str) else "NULL" if x is None else str(x) for x in values)
    place.sql(f"INSERT INTO {table} VALUES ({', '.join(quoted)})")


@pytest.fixture
def old(teams, engine, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(migrations, "MIGRATIONS", migrations.MIGRATIONS[:1])
        patch.setattr(usage_totals, "catch_up", lambda _: None)
        team = teams(engine)
    place = team.place
    insert(place, "organizations", 101, "default")
    for number, name in ((101, "ada"), (102, "bob")):
        insert(place, "users", number, 101, f"{name}@example.com", False, None)
        insert(place, "tokens", number, number, hashed(name), "", STARTED, None, None)
    insert(place, "projects", 101, 101, bundles.PROJECT, None)
    insert(place, "sessions", 101, 101, SESSION.id, 101, 101, "", "organization", None, STARTED)
    for name in ("by-admin", "by-owner"):
        insert(place, "deleted_traces", 101, trace_id(SESSION.id, "claude-code", name), 2**31 - 1)
    insert(place, "tombstones", 101, hashed("by-owner"), STARTED)
    for number, name, text in ((101, "kept", "Hello"), (102, "quoting", f"{QUOTE_OPENS} {KEPT}")):
        known = {"files": bundles.exchange(text), "started_at": STARTED, "cwd": "\0"}
        uid, data = bundles.make(SESSION, conversation=name, **known)
        key = Key(101, uid, 1, hashlib.sha256(data).hexdigest())
        team.store.blobs.put(key.path, io.BytesIO(data))
        row = trace_rows.columns(Bundle(io.BytesIO(data)), key)
        row |= {"id": number, "organization_id": 101, "session_id": 101, "owner_id": 101}
        row |= {"indexed": "done"}
        del row["started_at"], row["reader_version"], row["name"], row["continues"]
        del row["blob_revision"], row["head"]
        insert(place, f"traces ({', '.join(row)})", *row.values())
    return place


def as_version_one(path, target):
    with zipfile.ZipFile(path) as new, zipfile.ZipFile(target, "w") as archive:
        for name in set(new.namelist()) - {"tables/revocations.jsonl"}:
            data = new.read(name)
            if name.endswith(".jsonl"):
                rows = [json.loads(line) for line in data.splitlines()]
                for row in rows:
                    row.get("row", {}).pop("started_at", None)
                    row.get("row", {}).pop("reader_version", None)
                    if "opening" in row.get("row", {}):
                        del row["row"]["name"], row["row"]["continues"]
                    row.pop("ended_at", None)
                    row.pop("last_session_id", None)
                data = "".join(json.dumps(row) + "\n" for row in rows)
            elif name == backup.HEAD:
                data = json.dumps({"version": 1, "schema": 1, "made_at": STARTED})
            archive.writestr(name, data)
    return target


@pytest.mark.parametrize("way", ["opened", "restored"])
def test_it_keeps_its_rows_and_what_was_forgotten(old, teams, engine, way, tmp_path):
    team = Team(old)
    if way == "restored":
        backup.write(team.store, tmp_path / "new.zip")
        file, team = as_version_one(tmp_path / "new.zip", tmp_path / "old.zip"), teams(engine)
        assert not restore.plan(team.store, file).is_covered
        restore.load(team.store, file, with_local=True)
        assert not any(backlog.drain(team.store))
    ada, bob = (tokens.authenticate(team.store, name) for name in ("ada", "bob"))
    team.report(ada, elsewhere := bundles.session(), "resumed", "by-admin")

    if way == "restored":  # A fork tells of it as well as a resume.
        with pytest.raises(Refused, match="repeats"):
            team.deliver(ada, elsewhere, "fork", inherits=["by-admin"])
    with pytest.raises(Forgotten):
        team.deliver(ada, elsewhere, "resumed", "by-admin")

    assert traces.held(team.store, ada, [hashed("by-admin")]) == {hashed("by-admin")}
    assert (team.turns(ada), len(team.traces(ada))) == ([], 2)
    assert team.place.sql("SELECT DISTINCT started_at FROM traces") == [(STARTED,)]
    assert [one.id for one in quotes.find(team.store, ada, "kept")] == [QUOTING]
    assert not any(backlog.drain(team.store))
    assert (team.input_tokens(ada), team.place.sql("SELECT * FROM unscanned_traces")) == (14, [])
    team.deliver(bob, bundles.session(), "another's, by the same id", "by-owner")
    assert team.member("ada", "other").id not in (ada.id, bob.id)
