"""Codex's turns as they go on, its tools, and its billing."""

import json
import os
import sys
import time

import pytest

from tests.support.coding import GIT_CLOCK_LAG
from tests.support.scripted import PER_RESPONSE, shapeless
from tests.support.scripted_codex import StandIn
from wind.agents.codex import adapter, live
from wind.agents.runs import HookEvent, Run
from wind.model import events
from wind.model.messages import hashed


def runs_of(run, pid=0):
    return [Run([HookEvent(1, "start", 0, pid, transcript=str(run.path))])]


def read(run, kind):
    return [e for e in live.read(runs_of(run), run.turn_id) if isinstance(e, kind)]


def test_each_way_that_a_turn_ends_is_reported_and_a_subagents_search_is_not(ada, router):
    run = StandIn(ada, ada.up("x", "--agent", "codex", "--stream", router.url))
    run.prompt("Fails").search("one").fail()
    run.prompt("Stopped").search("two").interrupt()
    run.prompt("Delegated").search("three", thread="a-subagent").answer("Done.")
    run.prompt("Long").compact("Summary").say("Looking.").search("four").steer("And this")
    searched = run.call
    run.subagent("Task", "Hidden").stop("Finished.")
    run.complete().end()

    records = {record["user_text"]: record for record in router.records()}
    assert {asked: record["status"] for asked, record in records.items()} == {
        "Fails": "failed",
        "Stopped": "interrupted",
        "Long": "completed",
    }
    assert records["Long"]["usage"] == {key: 2 * count for key, count in PER_RESPONSE.items()}
    assert [step.get("text") or step["call_id"] for step in records["Long"]["steps"]] == [
        "Looking.",
        hashed(searched),
        "Finished.",
    ]
    calls = [search.get("call") for search in router.searches()]
    assert (calls[2], calls[3]["text"]) == (None, "Looking.")


def test_a_stop_that_another_hook_blocks_is_not_the_end(ada, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(ada.home / ".codex"))
    run = StandIn(ada, ada.repo).prompt("Go").stop("Too soon.")
    stop = HookEvent(
        1, "stop", 0, turn=run.turn_id, status="completed", size=run.path.stat().st_size
    )
    theirs = "[[hooks.Stop]]\nhooks = [{ type = 'command', command = 'make test' }]\n"
    (ada.home / ".codex/config.toml").write_text(theirs)

    run.tool("make fix", "fixed")
    assert live.await_end(runs_of(run), stop, {}) is None
    run.fail()
    assert live.await_end(runs_of(run), stop, {}) is None


def test_a_slow_command_keeps_its_place_in_its_own_turn(ada):
    run = StandIn(ada, ada.repo).prompt("First").say("Starting.")
    first, began = run.turn_id, run.records()[-2]["payload"]["started_at_ms"] + 1
    run.script("slow")("Script running")
    run.rollout.item(first, "AgentMessage", began + 1, content="It is running.")
    run.complete().prompt("Second").ran("slow", "late", turn=first, began=began)
    assert read(run, events.ToolCall) == []

    run.turn_id = first

    steps = read(run, events.AssistantText | events.ToolCall)
    assert [getattr(step, "text", None) for step in steps] == ["Starting.", None, "It is running."]


@pytest.mark.parametrize(
    ("output", "ok"),
    [
        ("Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code 0\nOutput:\nfailed", True),
        ("Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code 3\nOutput:\n", False),
        ("apply_patch verification failed: no such file", False),
        ("unsupported call: nosuch", False),
        ("aborted by user after 1.1s", False),
        ("Plan updated", True),
    ],
)
def test_a_direct_call_with_no_item_is_judged_by_its_output(ada, output, ok):
    run = StandIn(ada, ada.repo).prompt("Go")
    for _ in range(2):  # Under one id, as some providers give them.
        run.rollout.write("response_item", {"type": "function_call", "name": "x", "call_id": "c"})
        answer = {"type": "function_call_output", "call_id": "c", "output": output}
        run.rollout.write("response_item", answer)

    results = {result.call: result.ok for result in read(run, events.ToolResult)}

    assert results == {call.id: ok for call in read(run, events.ToolCall)}
    assert len(results) == 2


def test_a_direct_mcp_call_counts_once_under_its_configured_name(ada):
    run = StandIn(ada, ada.repo).prompt("Go")
    request = {"name": "find", "namespace": "mcp__my_docs", "arguments": '{"query": "q"}'}
    run.rollout.write("response_item", {"type": "function_call", "call_id": "c", **request})
    run.rollout.usage(run.turn_id)
    run.rollout.item(run.turn_id, "McpToolCall", id="c", server="my.docs", tool="find")

    [call] = read(run, events.ToolCall)

    assert (call.name, call.mcp_server) == ("mcp__my.docs__find", "my.docs")
    assert call.tool().fields == {"query": "q"}


def test_a_script_that_ran_no_tool_is_shown_and_not_counted(ada):
    run = StandIn(ada, ada.repo).prompt("Go")
    run.script("text(6 * 7)")("42")

    assert [notice.text for notice in read(run, events.Notice)] == ["text(6 * 7)", "42"]
    assert read(run, events.ToolCall) == []


def test_attention_follows_the_tail(ada):
    run = StandIn(ada, ada.repo).prompt("Go")

    def attention():
        return adapter.AGENT.live.attention(runs_of(run), runs_of(run)[0]).state

    assert attention() == "working"
    run.script('tools.exec_command({sandbox_permissions: "require_escalated"})')
    assert attention() == "working"  # A rule may allow it. Only the hook says that Codex asks.
    run.rollout.write("response_item", {"type": "function_call", "name": "request_user_input"})
    assert attention() == "waiting"
    run.rollout.write("response_item", {"type": "function_call_output", "output": "Red"})
    assert attention() == "working"
    run.fail().ran("slow", "late")
    assert attention() == "idle"


@pytest.mark.parametrize("under_daemon", [False, True])
def test_billing_and_environment_come_without_tokens_or_another_terminals_facts(ada, under_daemon):
    worktree, key = ada.up("x", "--agent", "codex"), shapeless()
    os.mkfifo(ada.home / ".codex/auth.json")  # Opening it would never return.
    with (ada.home / ".codex/config.toml").open("a") as config:
        config.write('[model_providers.mine]\nenv_key = "MY_API_KEY"\n')
    argv = [sys.executable, "-c", "import time; time.sleep(600)", *["app-server"] * under_daemon]
    login = {"creator_account_id": "account-1", "model_provider": "mine"}
    env = {"MY_API_KEY": key, "TERM_PROGRAM": "kitty"}
    run = StandIn(ada, worktree, env=env, argv=argv, **login).prompt("Go").tool("env", key)
    run.rollout.event("token_count", rate_limits={"plan_type": "pro"})

    run.answer("Done.").hook("SessionEnd")

    [trace] = ada.traces()
    found = trace["metadata"]["provenance"]
    billing = {"connection": "subscription", "seat_tier": "pro", "account_id": "account-1"}
    assert found["billing"] == billing | ({} if under_daemon else {"api_key_present": True})
    assert ("kitty" in json.dumps(found["environment"])) != under_daemon
    assert ada.holders_of(key) == []


def test_commits_and_patched_lines_lead_back_to_the_conversation(ada):
    worktree = ada.up("x", "--agent", "codex")
    run = StandIn(ada, worktree).prompt("Add it")
    line = "def count_the_walruses(beach): return len(beach.walruses)"
    changes = {str(worktree / "count.py"): {"type": "add", "content": f"{line}\n"}}
    run.rollout.item(run.turn_id, "FileChange", id="patch", changes=changes, status="completed")
    began = time.time_ns() // 10**6
    time.sleep(GIT_CLOCK_LAG)
    made = ada.commit("Quietly", cwd=worktree)
    run.ran("git commit -q -F notes", "", began=began).answer("Done.").end()
    [trace] = ada.flushed()
    ada.commit("By hand", {"count.py": f"{line}\n"}, cwd=worktree)

    for target in (made, "count.py:1"):
        assert [m["trace"] for m in ada.json("why", target, cwd=worktree)["matches"]] == [
            trace["id"]
        ]


def test_a_turn_whose_process_died_is_reported_when_it_is_found(ada, router):
    run = StandIn(ada, ada.up("x", "--agent", "codex", "--stream", router.url))
    run.prompt("Fails").search("one").fail().kill()

    ada.wind("flush")

    assert [record["status"] for record in router.records()] == ["failed"]
