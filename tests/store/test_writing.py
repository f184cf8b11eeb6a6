"""Many writers at once, and values that one engine takes and the other might not."""

import json
import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from tests.support import bundles
from tests.support.bundles import make
from wind.model.messages import Question
from wind.model.records import Harness, Identity, MadeCommit, Provenance, Shape
from wind.store import backlog, projects, sessions
from wind.store import contents as stored
from wind.store.attribution import claims
from wind.store.lifecycle import deleting, retention
from wind.util.errors import Forgotten, NotFound, Refused

pytestmark = pytest.mark.engines


def together(jobs):
    with ThreadPoolExecutor(6) as pool:
        return [future.result() for future in [pool.submit(job) for job in jobs]]


def test_racing_deliveries_leave_each_trace_once_with_every_turn_once(team, admin):
    new = [bundles.session(project="new") for _ in range(2)]
    uploads = [
        make(session, conversation=f"c{n}", revision=number, files=bundles.exchange(word))[1]
        for session in new
        for n in range(3)
        for number, word in ((1, "walrus"), (1, "okapi"), (2, "tapir"))
    ] * 2
    random.Random(7).shuffle(uploads)

    together([lambda data=data: team.put(admin, data) for data in uploads])

    assert [x.document["revision"] in (3, 4) for x in team.traces(admin)] == [True] * 6
    assert [len(team.search(admin, word)) for word in ("walrus", "okapi", "tapir")] == [6] * 3
    assert (team.input_tokens(admin), backlog.waiting(team.store)) == (6 * 3 * 7, [])
    assert len(team.place.bundles()) == 6


def test_a_rival_with_the_same_bytes_never_takes_the_owners_bundle_with_them(team, admin):
    callers, session = [admin, team.member("bob")], bundles.session()
    uploads = dict(make(session, conversation=f"c{n}") for n in range(8))

    def send(caller, data):
        with suppress(Refused):
            team.put(caller, data)

    together([lambda c=c, d=d: send(c, d) for d in uploads.values() for c in callers])

    assert sorted(team.place.bundles().values()) == sorted(uploads.values())


def test_forgetting_wins_against_deliveries_that_are_under_way(team, admin):
    session = bundles.session()

    def send(name, revision):
        with suppress(Forgotten, NotFound):  # The latter for a record whose search has just gone.
            team.deliver(admin, session, "qxylophonq", name, revision=revision)
            team.report(admin, session, f"qxylophonq {revision}", name)

    for name in ("a", "b", "c"):
        send(name, 1)
        jobs = [lambda n=n, name=name: send(name, n) for n in range(2, 7)]
        jobs.insert(3, lambda name=name: deleting.forget(team.store, admin, name))
        together(jobs)

    assert (team.traces(admin), team.turns(admin), team.place.bundles()) == ([], [], {})
    assert team.search(admin, "qxylophonq") == []


def test_expiry_spares_the_new_revision_that_is_arriving(team, admin, monkeypatch):
    team.deliver(admin, session := bundles.session(), "old", "c", ended_at="2001-01-01T00:00:00Z")
    projects.set_retention(team.store, admin, bundles.PROJECT, 30)
    sweep, put = threading.Thread(target=retention.enforce, args=[team.store]), team.store.blobs.put

    def put_then_sweep(*arguments):
        put(*arguments)
        sweep.start()
        sweep.join(0.5)

    monkeypatch.setattr(team.store.blobs, "put", put_then_sweep)
    team.deliver(admin, session, "resumed", "c", revision=2)
    sweep.join()

    assert (len(team.place.bundles()), len(team.search(admin, "resumed"))) == (1, 1)


def test_a_trace_is_readable_before_it_is_indexed_and_found_after(team, admin):
    trace_id, data = make(bundles.session(), files=bundles.exchange("walrus"))

    team.put(admin, data, index_up_to=0)

    with stored.open_bundle(team.store, admin, trace_id) as source:
        assert (source.read(), team.search(admin, "walrus")) == (data, [])
    assert list(backlog.drain(team.store)) == [None]
    assert (len(team.search(admin, "walrus")), backlog.waiting(team.store)) == (1, [])


def test_odd_values_are_stored_and_found(team, admin):
    odd, long = "wal\0rus %s '\\ Ünï", os.urandom(3000).hex()
    session = bundles.session(title=odd, project=odd)
    known = Provenance(
        1,
        Harness("claude-code"),
        identity=Identity(odd, odd),
        session=Shape(turns=2**62),
        redactions={odd: 1, "huge": 2**62},
    )
    letters = (chr(0x10400 + a) + chr(0x1D400 + b) for a in range(80) for b in range(800))
    files = bundles.exchange(f"okapi {odd} {long}", " ".join(letters), model=odd, tokens=2**62)
    commits = [MadeCommit(long, odd, 1, odd, long), MadeCommit("a" * 40, odd, 1, odd)]

    team.put(admin, make(session, files=files, branch=odd, commits=commits, provenance=known)[1])
    team.report(admin, session, odd)
    team.note(admin, session, odd)
    wide = "".join(map(chr, random.Random(1).sample(range(0x4E00, 0x9FFF), 1000)))
    team.note(admin, bundles.session(project=wide), "A name too long for an index entry")

    filters = {"repository": "üNÏ", "person": "%s", "model": odd}
    assert [len(team.search(admin, text, **filters)) for text in ("okapi", long)] == [1, 1]
    assert team.search(admin, "okapi", person="_") == []
    assert [(row.tokens.input, row.tokens.output) for row in team.usage(admin)] == [(None, 1)]
    assert len(claims.find(team.store, admin, Question([odd], ["a" * 40], [], [])).commits) == 1
    with pytest.raises(NotFound):
        sessions.get(team.store, admin, odd)


def test_a_large_output_that_every_line_names_is_read_only_a_few_times(team, admin):
    text = "<persisted-output>In /home/c/tool-results/a.txt"
    result = {"type": "tool_result", "tool_use_id": "t", "content": text}
    line = json.dumps({"type": "user", "message": {"content": [result]}}).encode() + b"\n"
    files = {"c.jsonl": [line] * 100, "c/tool-results/a.txt": [b"walrus\n" * 40_000]}

    team.put(admin, make(bundles.session(), files=files)[1])

    assert len(team.search(admin, "walrus")) == 1
    assert team.place.sql("SELECT count(*) FROM passages")[0][0] < 20
