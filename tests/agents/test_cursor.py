"""What is particular to Cursor. None of it has been run against the real program."""

import json
import os
import time

import pytest

from tests.support.person import SLOW_WORKER
from tests.support.scripted import shapeless
from tests.support.scripted_cursor import StandIn as Cursor
from wind.agents.cursor import live
from wind.capture import recordings
from wind.model.events import ToolCall
from wind.model.messages import hashed


@pytest.fixture
def worktree(ada):
    return ada.up("fix-login", "--agent", "cursor")


def provenance(trace):
    return trace["metadata"]["provenance"]


def test_stops_are_captured_together_with_no_end_hook_and_no_flush(ada, worktree):
    ada.wind("setup", "--agent", "claude")
    cursor = Cursor(ada, worktree).turn("One").prompt("Two").tool("false", "exit 1", ok=False)

    cursor.answer("It failed.", tokens=False)

    [trace] = ada.traces()
    found = provenance(trace)
    assert (trace["revision"] <= 2, found["session"]["end_reason"]) == (True, "completed")
    assert found["harness"] == {"name": "cursor", "version": "3.24.18"}
    use = {"input": 100, "output": 10, "cache_write": 5, "cache_read": 1000, "turns": 2}
    assert found["models"] == {"composer-2": use}
    assert found["billing"]["account_email"] == "login@example.com"
    assert "! exit 1" in ada.wind("show").stdout
    assert "wind search" in json.loads(cursor.greeting)["additional_context"]


def test_a_turn_under_way_waits_for_its_own_stop(ada, worktree):
    Cursor(ada, worktree).turn("One").prompt("UNDER WAY").tool("ls", "UNDER WAY")

    [trace] = ada.flushed()

    assert ("UNDER WAY" in ada.exported(trace), provenance(trace)["session"]["partial"]) == (0, 0)


def test_without_a_transcript_or_a_project_variable_the_hooks_are_enough(ada, worktree):
    cursor = Cursor(ada, worktree, env={"CURSOR_PROJECT_DIR": ""})
    cursor.write = lambda *arguments: cursor

    cursor.prompt("A walrus").tool("ls", "narwhal").answer("Done.").end()

    ada.wind("flush")
    shown = ada.wind("show").stdout
    assert all(text in shown for text in ("> A walrus", "Shell ls", "narwhal", "Done."))


def test_turns_that_no_prompt_hook_announced_are_kept_and_forgetting_empties_the_journal(
    ada, worktree
):
    cursor = Cursor(ada, worktree)
    for word in ("walrus", "narwhal"):
        cursor.prompt(word, announced=False).answer("Done.")

    [trace] = ada.flushed()

    assert [provenance(trace)["session"][key] for key in ("turns", "partial")] == [2, False]
    ada.wind("forget", trace["id"], "--yes")
    assert ada.holders_of("Done.") == []


def test_a_secret_that_only_a_hook_saw_by_name_leaves_the_transcript_too(ada, worktree):
    secret = shapeless()

    Cursor(ada, worktree).prompt("Go").tool("env", f"DB_PASSWORD={secret}").answer(f"Try {secret}")

    assert "Try [REDACTED:" in ada.exported(ada.flushed()[0])
    assert ada.holders_of(secret, "store") == []


@pytest.mark.fresh_interpreter
def test_a_headless_run_with_a_subagent(ada, worktree):
    cursor = Cursor(ada, worktree).prompt("A walrus", announced=False).tool("ls", "narwhal")
    side = cursor.path.parent / "subagents/sub-1.jsonl"
    cursor.say("user", "Dig", side).say("assistant", "Dug.", side)
    its_own = {"conversation_id": "sub-1", "transcript_path": None}
    cursor.hook("postToolUse", tool_name="Read", tool_output="okapi", **its_own)
    cursor.say("assistant", {"type": "tool_use", "name": "Glob", "input": {}})
    cursor.say("assistant", "Done.").end()

    [trace] = ada.flushed()

    found = provenance(trace)
    assert (found["tools"], found["subagents"]["count"]) == ({"Shell": 1, "Glob": 1}, 1)
    assert (found["session"]["turns"], found["models"]) == (1, {"composer-2": {"turns": 1}})
    assert all(text in ada.wind("show").stdout for text in ("narwhal", "Dug.", "okapi"))


def test_a_capture_waits_for_what_a_subagents_slow_worker_is_saving(ada, worktree):
    cursor = Cursor(ada, worktree).prompt("A walrus")
    cursor.say("user", "Dig", cursor.path.parent / "subagents/sub-1.jsonl")
    ada.settle()
    with ada.hooks_changed(SLOW_WORKER, ada.home / ".cursor/hooks.json"):
        its_own = {"conversation_id": "sub-1", "transcript_path": None}
        cursor.hook("postToolUse", tool_name="Read", tool_output="okapi", **its_own)
    cursor.say("assistant", "Done.").end()

    [trace] = ada.flushed()

    assert "okapi" in ada.exported(trace)


def test_an_old_conversation_that_is_reopened_keeps_its_past_even_with_the_same_words(ada):
    old = Cursor(ada, ada.repo).turn("Go on", "HIDDEN").end()
    (ada.home / ".cursor").mkdir(exist_ok=True)
    ada.wind("connect")

    Cursor(ada, ada.repo, resume=old, starts=False).end()
    Cursor(ada, ada.repo, resume=old, starts=False).turn("Go on", "SHOWN")

    [trace] = ada.flushed()
    text = ada.exported(trace)
    assert ("HIDDEN" in text, "SHOWN" in text, provenance(trace)["session"]["partial"]) == (0, 1, 1)


def test_an_interrupts_two_stops_do_not_account_for_an_earlier_turn(ada, worktree):
    earlier = Cursor(ada, worktree, env={"WIND_TRACE": "off"}).turn("HIDDEN").end()
    cursor = Cursor(ada, worktree, resume=earlier).prompt("SHOWN")

    for status in ("aborted", "error"):
        cursor.hook("stop", status=status, loop_count=0)

    text = ada.exported(ada.flushed()[0])
    assert ("HIDDEN" in text, "SHOWN" in text) == (False, True)


@pytest.mark.parametrize(("age", "taken"), [(60, True), (3600, False)])
def test_connect_takes_in_a_chat_that_was_going_on(ada, age, taken):
    cursor = Cursor(ada, ada.repo).turn("EARLIER")
    os.utime(cursor.path, (time.time() - age,) * 2)

    ada.wind("connect")
    cursor.turn("LATER")

    assert ("EARLIER" in ada.exported(ada.flushed()[0])) is taken


@pytest.mark.fresh_interpreter
def test_claude_codes_hooks_alone_give_a_trace_labelled_cursor(ada):
    Cursor(ada, ada.up()).turn("A walrus", "Done.").end()

    [trace] = ada.flushed()

    assert (provenance(trace)["harness"]["name"], provenance(trace)["session"]["turns"]) == (
        "cursor",
        1,
    )


def test_an_interrupts_two_stops_send_one_record_with_only_the_searches(ada, router):
    cursor = Cursor(ada, ada.up("x", "--agent", "cursor", "--stream", router.url))
    cursor.prompt("Why?").search("one").tool("ls", "files").search("two")

    for status in ("aborted", "error"):
        cursor.hook("stop", status=status)

    [record] = router.records()
    step = {"type": "tool", "name": "Shell", "duration_ms": 42, "ok": True}
    assert record == {
        "session_id": hashed(cursor.id),
        "turn_id": hashed(cursor.generation),
        "harness": "cursor",
        "model": "composer-2",
        "status": "interrupted",
        "user_text": "Why?",
        "steps": [step | {"call_id": search["call"]["call_id"]} for search in router.searches()],
    }


def test_a_later_payload_does_not_stand_in_for_one_that_lags(ada, worktree, monkeypatch):
    monkeypatch.setenv("WIND_HOME", str(ada.wind_home))
    monkeypatch.setattr(live, "JOURNAL_SECONDS", 120)
    cursor = Cursor(ada, worktree).prompt("Why?")
    with ada.hooks_changed(SLOW_WORKER, ada.home / ".cursor/hooks.json"):
        cursor.tool("wind search one", "A walrus")
    cursor.hook("stop", status="aborted")
    runs = next(iter(recordings.find())).runs()
    cursor.hook("stop", status="error")

    turn = live.await_end(runs, runs[-1].events[-1], {})

    assert sum(isinstance(event, ToolCall) for event in turn) == 1


def test_the_persons_own_hooks_are_kept(ada):
    path = ada.home / ".cursor/hooks.json"
    path.parent.mkdir()
    theirs = {"version": 1, "hooks": {"stop": [{"command": "say done"}], "afterFileEdit": []}}
    path.write_text(json.dumps(theirs))

    ada.wind("setup")
    assert json.loads(path.read_text())["hooks"]["stop"][0] == {"command": "say done"}
    ada.wind("setup", "--remove")

    assert json.loads(path.read_text()) == theirs
