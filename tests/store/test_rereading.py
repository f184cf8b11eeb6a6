"""Traces that older readers read, or that no reader knows, are read again."""

import json
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import bundles
from tests.support.person import ROOT, wait_for
from tests.support.places import Place
from tests.support.scripted import Claude
from wind.agents import registry
from wind.model.messages import IndexStatus, Question, UnreadOfAgent
from wind.model.records import Harness, MadeCommit, ModelUse, Provenance, Shape
from wind.store import backlog, index_status, projects, rereading, traces
from wind.store.attribution import claims
from wind.store.lifecycle import deleting, retention
from wind.store.search import index

WRONG = Provenance(1, Harness("claude-code"), {"gone": ModelUse(99)}, session=Shape(turns=9))
RIGHT = {"opus": {"input": 7, "output": 1, "responses": 1, "turns": 1}}
WORDS = ("walrus", "okapi", "tapir")


def as_older_readers_left_it(place):
    place.sql("DELETE FROM responses")
    place.sql(
        "UPDATE traces SET reader_version = 0, turns = 0, opening = '',"
        " document = replace(document, '\"input\":7', '\"input\":99')"
    )


def turns_saying(*words):
    return {"c.jsonl": [line for word in words for line in bundles.exchange(word)["c.jsonl"]]}


def provenance(listed):
    return listed.document["metadata"]["provenance"]


@pytest.mark.engines
@pytest.mark.parametrize("retain_days", [None, 0])
def test_an_uploads_totals_are_counted_from_its_transcript(team, admin, retain_days):
    team.note(admin, session := bundles.session(), "So that the project exists")
    projects.set_retention(team.store, admin, bundles.PROJECT, retain_days)

    data = team.deliver(admin, session, "walrus", provenance=WRONG)

    [listed] = team.traces(admin)
    assert (provenance(listed)["models"], provenance(listed)["session"]) == (RIGHT, {"turns": 1})
    assert team.place.sql("SELECT models, turns FROM traces") == [("opus", 1)]
    assert list(team.place.bundles().values()) == ([data] if retain_days is None else [])


@pytest.mark.engines
def test_a_higher_version_has_every_trace_read_once_more(team, admin, monkeypatch):
    team.deliver(admin, bundles.session(), "walrus")
    [before] = team.traces(admin)
    as_older_readers_left_it(team.place)
    assert index_status.of(team.store, admin) == IndexStatus(waiting=1)

    assert list(backlog.drain(team.store)) == [None]

    assert (team.traces(admin), team.input_tokens(admin)) == ([before], 7)
    assert (len(team.search(admin, "walrus")), backlog.waiting(team.store)) == (1, [])
    for step, waiting in ((-1, 0), (2, 1)):  # An older replica leaves a newer one's work alone.
        monkeypatch.setattr(registry, "READER_VERSION", registry.READER_VERSION + step)
        assert len(backlog.outdated(team.store)) == waiting


@pytest.mark.engines
@pytest.mark.parametrize("meanwhile", ["crash", "upload", "forget", "no content"])
def test_history_answers_between_the_steps_whatever_happens(team, admin, monkeypatch, meanwhile):
    session, files = bundles.session(), turns_saying(*WORDS)
    uid, data = bundles.make(session, files=files)
    team.put(admin, data)
    team.place.sql("UPDATE traces SET reader_version = 0")
    monkeypatch.setattr(index, "BATCH_LENGTH", 1)
    batches = index._batches

    def interrupted(conversation):
        monkeypatch.setattr(index, "_batches", batches)
        steps = batches(conversation)
        yield next(steps)
        for number, word in enumerate(WORDS, 1):
            assert traces.turn(team.store, admin, uid, number, 1).items[:-1] == [("prompt", word)]
        assert team.input_tokens(admin) == 21
        if meanwhile == "crash":
            raise MemoryError
        elif meanwhile == "upload":
            longer = {"c.jsonl": files["c.jsonl"] + turns_saying("ibex")["c.jsonl"]}
            team.put(admin, bundles.make(session, revision=2, files=longer)[1])
        elif meanwhile == "forget":
            deleting.forget(team.store, admin, uid)
        else:
            monkeypatch.setattr(backlog, "index_trace", lambda *_, **__: True)
            projects.set_retention(team.store, admin, bundles.PROJECT, 0)
            retention.enforce(team.store)
        yield from steps

    monkeypatch.setattr(index, "_batches", interrupted)
    if meanwhile == "crash":
        with pytest.raises(MemoryError):
            list(backlog.drain(team.store))
    assert not any(backlog.drain(team.store))

    outcomes = {"crash": (3, 21), "upload": (4, 28), "forget": (0, 0), "no content": (0, 21)}
    [[passages]] = team.place.sql("SELECT count(*) FROM passages")
    assert (passages, team.input_tokens(admin)) == outcomes[meanwhile]
    assert backlog.waiting(team.store) == []
    assert passages or team.place.holders_of("walrus") == []


@pytest.mark.engines
def test_two_readers_and_uploads_at_once_count_everything_once(team, admin):
    session = bundles.session()
    for number in range(6):
        team.deliver(admin, session, "walrus", f"c{number}")
    as_older_readers_left_it(team.place)

    with ThreadPoolExecutor(4) as pool:
        jobs = [pool.submit(list, backlog.drain(team.store)) for _ in range(2)]
        jobs += [pool.submit(team.deliver, admin, session, "okapi", f"c{n}") for n in range(3)]
    assert not any(jobs[0].result() + jobs[1].result() + list(backlog.drain(team.store)))

    assert [len(team.search(admin, word)) for word in ("walrus", "okapi")] == [6, 3]
    counted = sum(provenance(one)["models"]["opus"]["input"] for one in team.traces(admin))
    assert counted == team.input_tokens(admin) == 9 * 7


def test_a_commit_follows_its_turn_when_more_prompts_are_found(team, admin):
    def committing(call, command, output):
        use = {"type": "tool_use", "id": call, "name": "Bash", "input": {"command": command}}
        result = {"type": "tool_result", "tool_use_id": call, "content": output}
        rows = [("assistant", {"model": "opus", "content": [use]}), ("user", {"content": [result]})]
        lines = (json.dumps({"type": kind, "message": message}) for kind, message in rows)
        return [bundles.transcript("Commit"), *(f"{line}\n".encode() for line in lines)]

    lines = [bundles.transcript("Once overlooked")]
    lines += committing("1", "./release", "[main aaaaaaa] Loud")
    lines += committing("2", "git commit -qm Quiet", "")
    made = [MadeCommit("a" * 40, "", 1, "Loud"), MadeCommit("b" * 40, "", 2, "Quiet")]

    team.put(admin, bundles.make(bundles.session(), files={"c.jsonl": lines}, commits=made)[1])

    found = claims.find(team.store, admin, Question([], [one.sha for one in made], [], []))
    assert {one.subject: one.turn for one in found.commits} == {"Loud": 2, "Quiet": 3}


@pytest.mark.engines
def test_an_unknown_agents_trace_waits_for_a_version_that_knows_it(team, admin, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr(registry, "NAMES", ("codex",))
        for name in ("walrus", "okapi"):
            team.deliver(admin, bundles.session(), name)
        # As an earlier wind left such a trace.
        team.place.sql("UPDATE traces SET indexed = 'done' WHERE id = (SELECT min(id) FROM traces)")
        assert list(backlog.drain(team.store)) == []
        assert [one.unknown_agent for one in team.traces(admin)] == [True, True]
        assert index_status.of(team.store, admin) == IndexStatus(0, {"claude-code": 2})
        assert backlog.waiting(team.store) == backlog.with_owners(team.store) == []

    assert list(backlog.drain(team.store)) == [None, None]
    assert (len(team.search(admin, "walrus")), team.input_tokens(admin)) == (1, 14)
    assert index_status.of(team.store, admin) == IndexStatus()


@pytest.mark.engines
@pytest.mark.parametrize("retain_days", [None, 0])
def test_what_is_not_understood_is_counted_for_those_who_may_read_it(team, admin, retain_days):
    team.note(admin, session := bundles.session("private"), "So that the project exists")
    projects.set_retention(team.store, admin, bundles.PROJECT, retain_days)
    files = turns_saying("walrus") | {"c/novel.bin": [b"x"]}
    files["c.jsonl"] += [b'{"type":"hologram"}\n'] * 2

    for name in ("a", "b", "c"):
        team.put(admin, bundles.make(session, conversation=name, files=files)[1])
    team.put(admin, bundles.make(session, conversation="d", harness="novel")[1])
    deleting.forget(team.store, admin, "c")

    unread = {"claude-code": UnreadOfAgent({"hologram": 4}, files=2, traces=2)}
    assert index_status.of(team.store, admin) == IndexStatus(0, {"novel": 1}, unread)
    assert index_status.of(team.store, team.member("bob")) == IndexStatus()


def test_a_damaged_or_fatal_trace_keeps_its_index_and_holds_up_no_other(team, admin, monkeypatch):
    for word in WORDS:
        data = team.deliver(admin, bundles.session(), word)
    [blob] = [x for x in team.place.folder.glob("blobs/*/*/*") if x.read_bytes() == data]
    blob.write_bytes(data[:80] + bytes(20) + data[100:])
    as_older_readers_left_it(team.place)
    fatal, index_trace, started = backlog.outdated(team.store)[0], backlog.index_trace, []
    monkeypatch.setattr("subprocess.Popen", lambda *command, **_: started.append(command))
    monkeypatch.setattr(
        backlog, "index_trace", lambda s, x, **o: sys.exit() if x == fatal else index_trace(s, x)
    )

    for _ in range(rereading.ATTEMPTS):
        rereading.start_if_due(team.store)
        with pytest.raises(SystemExit):
            rereading.run(team.store)
    rereading.run(team.store)
    rereading.start_if_due(team.store)

    assert (len(started), team.input_tokens(admin)) == (rereading.ATTEMPTS, 7)
    assert [len(team.search(admin, word)) for word in WORDS] == [1, 1, 1]
    monkeypatch.setattr(registry, "READER_VERSION", registry.READER_VERSION + 1)
    rereading.start_if_due(team.store)
    assert len(started) == rereading.ATTEMPTS + 1


def test_any_command_starts_it_on_the_local_store_and_resumes_it_after_a_kill(ada):
    worktree, place = ada.up(), Place(ada.wind_home / "store", None)
    for word in WORDS:
        Claude(ada, worktree).turn(word).end()
    before = ada.flushed(), ada.json("usage")
    as_older_readers_left_it(place)
    killed = ada.run(sys.executable, ROOT / "tests/support/dying.py", 2, "reread", check=False)
    outdated = "SELECT id FROM traces WHERE reader_version = 0"
    assert (killed.returncode, len(place.sql(outdated))) == (-signal.SIGKILL, 2)

    assert "tapir" in ada.wind("search", "tapir").stdout

    wait_for(lambda: not place.sql(outdated))
    assert (ada.traces(), ada.json("usage")) == before


@pytest.mark.engines
def test_a_server_does_it_unasked(server):
    client = server.client(server.token("ada@example.com"))
    upload = bundles.make(bundles.session(), files=bundles.exchange("walrus"))
    bundles.put(client, *upload).raise_for_status()
    before = client.get("/v1/traces").json()
    server.kill()
    as_older_readers_left_it(server.place)

    server.start()

    wait_for(lambda: server.place.sql("SELECT input FROM responses") == [(7,)])
    assert client.get("/v1/traces").json() == before
