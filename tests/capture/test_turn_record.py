import json
import re
import time

import pytest

from tests.support.person import ROOT, SLOW_WORKER
from tests.support.scripted import MODEL, RECORDINGS, Claude, fake_token, replay
from wind.capture import recordings
from wind.capture.searches import searching
from wind.model import messages
from wind.model.messages import hashed

KIB_32 = 32 * 1024


@pytest.fixture
def worktree(ada, router):
    return ada.up("fix-login", "--stream", router.url)


def unsent(ada):
    ada.settle()
    return list(ada.wind_home.glob("sessions/turn-*"))


def test_a_turn_that_searches_sends_one_record_that_is_searchable_at_once(ada, router, worktree):
    claude = Claude(ada, worktree).turn("No search here").prompt("Why does it time out?")
    claude.respond({"type": "thinking", "thinking": "MARKER"}).tool("echo MARKER", "MARKER")
    claude.search("timeout", said="Let me look.").subagent("MARKER", "MARKER")
    turn = claude.prompt_id
    claude.answer("Raise the okapi limit.").turn("Nor here")

    ids = {"session_id": hashed(claude.id), "turn_id": hashed(turn)}
    [search], [record] = router.searches(), router.records()
    assert search["call"] == {**ids, "call_id": hashed(claude.call), "text": "Let me look."}
    searched = {"duration_ms": 42, "ok": True, "call_id": hashed(claude.call)}
    assert record == {
        **ids,
        "harness": "claude-code",
        "model": MODEL,
        "usage": {"input": 400, "output": 40, "cache_write": 20, "cache_read": 4000},
        "status": "completed",
        "final_text": "Raise the okapi limit.",
        "final_chars": 22,
        "truncated": False,
        "user_text": "Why does it time out?",
        "steps": [
            {"type": "tool", "name": "Bash", "ok": True},
            {"type": "text", "text": "Let me look."},
            {"type": "tool", "name": "Bash", **searched},
            {"type": "text", "text": "Raise the okapi limit."},
        ],
    }
    assert unsent(ada) == []
    [listed] = ada.json("turns")
    assert (listed["searches"][0]["query"], listed["status"]) == ("timeout", "completed")
    [early] = ada.json("search", "okapi")["hits"]
    assert "Raise the okapi limit." in ada.wind(*early["command"].split()[1:]).stdout
    claude.end().person.settle()
    assert [hit["turn"] for hit in ada.json("search", "okapi")["hits"]] == [2]


def test_a_search_waits_for_the_worker_that_is_saving_its_secrets(ada, worktree, monkeypatch):
    monkeypatch.setenv("WIND_HOME", str(ada.wind_home))
    monkeypatch.setattr(searching, "OBSERVER_SECONDS", 120)
    with ada.hooks_changed(SLOW_WORKER):
        Claude(ada, worktree).prompt("Go")

    [recording] = recordings.find()

    assert searching._knows_every_value(recording)


def test_the_docs_name_every_field_of_the_record_and_the_search():
    documented = set(re.findall(r"\w+", (ROOT / "docs/turns.md").read_text()))
    kinds = (messages.TurnRecord, messages.ToolStep, messages.TextStep, messages.Call)

    assert {name for kind in kinds for name in kind.__struct_fields__} <= documented


def test_the_record_waits_for_an_answer_that_is_not_on_disk_yet(ada, router, worktree):
    claude = Claude(ada, worktree).turn("One", "Earlier answer").prompt("Two").search("x")

    claude.hook("Stop", last_assistant_message="Late answer")
    time.sleep(0.6)
    claude.respond("Late answer", output=77)

    [record] = router.records()
    assert (record["final_text"], record["usage"]["output"]) == ("Late answer", 87)


def test_a_stop_that_another_hook_blocks_is_not_the_turns_end(ada, router, worktree):
    settings = json.loads(ada.settings.read_text())
    settings["hooks"]["Stop"].append({"hooks": [{"type": "command", "command": "true"}]})
    ada.settings.write_text(json.dumps(settings))
    summary = {"type": "system", "subtype": "stop_hook_summary"}
    claude = Claude(ada, worktree).prompt("Go").search("x").answer("First try")
    time.sleep(0.6)
    claude.line("user", {"content": "Stop hook feedback: tests fail"}, isMeta=True)
    claude.write(summary)
    ada.settle()

    claude.answer("Second try").write(summary)

    assert [record["final_text"] for record in router.records()] == ["Second try"]


def test_text_is_scrubbed_before_it_is_cut_and_cut_between_characters(ada, router, worktree):
    token = fake_token()
    prompt = "é" * (KIB_32 // 2 - 10) + f" {token} " + "é" * 100
    answer = "☃" * 100 + f" {token} " + "☃" * (KIB_32 // 3 - 5)
    claude = Claude(ada, worktree).prompt(prompt)
    for _ in range(260):
        claude.respond("x" + "☃" * 2000, "more")
    claude.search("x", said=answer).answer(answer)

    [record], [search] = router.records(), router.searches()

    sent = json.dumps([record, search], ensure_ascii=False)
    assert [part for part in (token[:12], token[-10:], "\ufffd") if part in sent] == []
    for text in (record["user_text"], record["final_text"], search["call"]["text"]):
        assert KIB_32 - 4 < len(text.encode()) <= KIB_32
    scrubbed = ada.wind("scrub", input=answer).stdout
    assert scrubbed.endswith(record["final_text"])
    assert (record["final_chars"], record["truncated"]) == (len(scrubbed), True)
    assert (len(record["steps"]), len(record["steps"][0]["text"].encode())) == (500, 4096)


@pytest.mark.parametrize(
    "how",
    ["no turn_end", "no router", "other router", "off", "unconnected", "failed", "disconnect"],
)
def test_no_record_is_sent(ada, router, worktree, how):
    settings = {
        "no turn_end": f'router_url = "{router.url}"',
        "no router": "turn_end = true",
        "other router": 'turn_end = true\nrouter_url = "https://wind.invalid"',
    }
    if how in settings:
        ada.configure(f"[miner]\n{settings[how]}\n")
        checks = json.loads(ada.wind("doctor", "--json", cwd=worktree).stdout)["checks"]
        assert [check["status"] for check in checks if check["name"] == "turn record"] == ["warn"]
    router.answer = lambda method, path: (503, b"") if how == "failed" else None
    place = ada.repo if how == "unconnected" else worktree
    claude = Claude(ada, place, env={"WIND_TRACE": "off"} if how == "off" else None)

    claude.prompt("Go").search("x", said="Looking.", check=how != "failed")
    if how == "disconnect":
        ada.wind("disconnect", cwd=worktree)
    claude.answer("Done.").end()

    assert (router.records(), unsent(ada)) == ([], [])
    assert ("call" in router.searches()[0]) is (how in ("failed", "disconnect"))


def test_with_the_router_down_the_file_is_gone_and_nothing_is_retried(ada, router, worktree):
    claude = Claude(ada, worktree).prompt("Go").search("x")
    router.answer = lambda method, path: (503, b"")
    claude.answer("Done.")
    assert (len(router.records()), unsent(ada)) == (1, [])

    router.answer = lambda method, path: None
    claude.turn("More").end()
    ada.wind("flush")

    assert len(router.records()) == 1
    assert [turn["status"] for turn in ada.json("turns")] == [None]


def test_doctor_names_hooks_that_lag_behind_the_setting(ada, router):
    on = (ada.wind_home / "config.toml").read_text()
    ada.configure("")
    worktree = ada.up("fix-login", "--stream", router.url)
    ada.configure(on)

    assert "not yet updated" in ada.wind("doctor", cwd=worktree).stdout
    ada.wind("setup")
    assert "not yet updated" not in ada.wind("doctor", cwd=worktree).stdout


@pytest.mark.engines
def test_the_server_joins_keeps_and_hides_records_by_their_search(ada, people, server, router):
    bob = server.sign_in(people("bob"))
    for name, *options in (["shared"], ["private", "--private"]):
        claude = Claude(ada, ada.up(name, "--stream", router.url, *options))
        claude.prompt("Go").search("x").answer(f"The {name} okapi")
    record = router.records()[0]

    again = server.client(ada.token).post("/v1/turns", json=record | {"final_text": "Changed"})
    stolen = server.client(bob.token).post("/v1/turns", json=record)
    server.host.wind("admin", "reindex")

    assert (again.status_code, stolen.status_code, len(ada.json("turns"))) == (200, 404, 2)
    assert [turn["conclusion"] for turn in bob.json("turns")] == ["The shared okapi"]
    assert [hit["branch"] for hit in bob.json("search", "okapi")["hits"]] == ["shared"]
    claude.end().person.settle()
    ada.wind("forget", claude.id, "--yes")
    assert (len(ada.json("turns")), server.place.holders_of("private okapi")) == (1, [])
    ada.wind("forget", ada.json("turns")[0]["id"][:8], "--yes")
    assert server.place.holders_of("okapi") == []


@pytest.mark.engines
def test_a_project_that_retains_nothing_keeps_status_and_counts(ada, server, router, worktree):
    project = json.loads(ada.manifest_path(worktree).read_text())["project"]
    server.host.wind("admin", "project", "set", project, "--retain", "none", "--new", "--yes")

    Claude(ada, worktree).prompt("okapi").search("okapi", said="okapi").answer("okapi").end()

    [trace], [turn] = ada.flushed(), ada.json("turns")
    assert (turn["status"], turn["conclusion"], turn["searches"][0]["hits"]) == (
        "completed",
        None,
        0,
    )
    assert trace["metadata"]["provenance"]["tools"] == {"Bash": 1}
    assert server.place.holders_of("okapi") == server.place.holders_of("First commit") == []
    server.host.wind("admin", "project", "set", project, "--retain", "all")
    Claude(ada, worktree).prompt("Go").search("x").answer("Kept").person.settle()
    assert ada.json("turns")[0]["conclusion"] == "Kept"


# For each recording, the turns that send a record, in order. Interrupted ones send none.
REPORTED = {
    "claude/api-failure": [0],
    "claude/background-subagent": [0],
    "claude/bang-and-slash": [0],
    "claude/basic-tools": [0],
    "claude/interrupt": [],
    "claude/machine-turns": [1, 2],
    "claude/subagent": [0],
    "claude-2.1.196/basic-tools": [0],
}


@pytest.mark.parametrize("name", REPORTED)
def test_a_recordings_turns_give_their_records(ada, router, worktree, name):
    expected = json.loads((RECORDINGS / name / "expected.json").read_text())["sessions"]
    conversation, session = next(iter(expected.items()))
    durations = {}

    def search_when_the_agent_did(payload):
        command = payload.get("tool_input", {}).get("command", "")
        if payload["hook_event_name"] == "PreToolUse" and command.startswith("wind search"):
            env = {"CLAUDE_CODE_SESSION_ID": payload["session_id"]}
            ada.wind("search", "retry policy", cwd=worktree, env=env)
        durations[hashed(payload.get("tool_use_id", ""))] = payload.get("duration_ms")

    replay(ada, RECORDINGS / name, worktree, after=search_when_the_agent_did)

    turns = [session["turns"][index] for index in REPORTED[name]]
    records = router.records()
    assert len(records) == len(turns)
    for turn in turns:
        [(model, use)] = turn["models"].items()
        del use["responses"]
        [record] = [record for record in records if record["usage"] == use]
        tools = [step for step in record["steps"] if step["type"] == "tool"]
        assert (record["session_id"], record["model"]) == (hashed(conversation), model)
        assert [record.get(key) for key in ("status", "user_text", "final_text")] == [
            turn[key] for key in ("status", "user_text", "final_text")
        ]
        assert [step["name"] for step in tools] == turn["tools"]
        searches = [step for step in tools if "call_id" in step]
        assert len(searches) == ("subagent" not in name)
        assert all(step["duration_ms"] == durations[step["call_id"]] for step in searches)
