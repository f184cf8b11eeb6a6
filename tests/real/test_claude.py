"""The real Claude Code, started by `wind up`, against a scripted API."""

import json
import subprocess
import sys

import psutil
import pytest

from tests.support.mock_anthropic import MockAPI, bash, reply, thinking, tool
from tests.support.person import BIN, ROOT, wait_for
from tests.support.real import PROMPT, Terminal, assert_matches_ledger, equip_with_claude
from tests.support.scripted import shapeless


@pytest.fixture
def api(ada):
    with MockAPI() as running:
        equip_with_claude(ada, running)
        yield running


def shape(trace):
    return trace["metadata"]["provenance"]["session"]


def test_headless_with_a_subagent_an_mcp_server_and_a_secret(ada, api):
    worktree, secret = ada.up(), shapeless()
    (worktree / ".env").write_text(f"WIDGET={secret}\n")
    command = {"command": sys.executable, "args": [str(ROOT / "tests/support/mcp_server.py")]}
    servers = json.dumps({"mcpServers": {"my.docs": command}})
    errand = tool("Agent", description="Look", prompt="Errand", run_in_background=False)
    api.add(
        {
            "Fix the login": [
                reply(thinking("Hm."), "Looking.", bash("cut -d= -f2 .env"), bash("seq 9000")),
                reply(tool("ToolSearch", query="select:mcp__my_docs__lookup")),
                reply(tool("mcp__my_docs__lookup", query="login"), errand),
                reply("The login is fixed."),
            ],
            "Errand": [reply(bash("ls")), reply("Errand done.")],
        }
    )
    options = ("--allowedTools", "mcp__my_docs", "--mcp-config", servers)

    done = ada.wind("up", "fix-login", "--", "-p", "Fix the login", *options)

    [trace] = ada.json("traces")  # No flush, and no waiting: `up` has seen to it.
    assert done.stdout == "The login is fixed.\n"
    assert f"wind show {trace['id'][:10]}" in done.stderr
    assert "1 secret removed" in done.stderr
    assert_matches_ledger(trace, api)
    found = trace["metadata"]["provenance"]
    assert (found["mcp_servers"], found["subagents"]["count"]) == (["my.docs"], 1)
    assert ("running" in trace, found["billing"]["api_key_present"]) == (False, True)
    files = ada.export(trace)
    assert any(b"8999\n9000" in data for name, data in files.items() if "tool-results" in name)
    assert ada.holders_of(secret, "store") == ada.holders_of(ada.env["ANTHROPIC_API_KEY"]) == []
    shown = ada.wind("show").stdout
    assert all(text in shown for text in ("> Fix the login", "Errand done.", "login is fixed"))


def test_resume_and_fork(ada, api):
    api.add({word: [reply(bash("true")), reply(f"{word} done.")] for word in ("One", "Two", "Ten")})

    ada.wind("up", "x", "--", "-p", "One")
    ada.wind("up", "x", "--", "-p", "Two", "--continue")
    ada.wind("up", "x", "--", "-p", "Ten", "--continue", "--fork-session")

    fork, parent = ada.json("traces")
    for trace, turns in ((parent, 2), (fork, 1)):
        assert_matches_ledger(trace, api)
        assert (shape(trace)["turns"], shape(trace)["partial"]) == (turns, False)
    assert parent["revision"] > 1


@pytest.mark.parametrize("how", [[], ["--fork-session"]])
def test_history_from_an_unconnected_run_stays_out(ada, api, how):
    api.add(
        {"Unshared": [reply(bash("echo Unshared")), reply("Unshared.")], "Next": [reply("Ok.")]}
    )
    ada.wind("up", "x", "--", "-p", "Unshared", env={"WIND_TRACE": "off"})
    api.ledger.clear()

    ada.wind("up", "x", "--", "-p", "Next", "--continue", *how)

    [trace] = ada.json("traces")
    assert ("Unshared" in ada.exported(trace), shape(trace)["partial"]) == (False, True)
    assert_matches_ledger(trace, api)


def test_with_the_server_down_and_back(ada, api, server):
    server.sign_in(ada)
    server.kill()
    api.add({"Offline": [reply(bash("true")), reply("Done offline.")]})

    done = ada.wind("up", "fix-login", "--stream", server.url, "--", "-p", "Offline")

    [entry] = ada.spooled()
    assert f"Trace {entry.name[:10]}" in done.stderr
    assert "kept in the spool" in ada.fails("flush")
    server.start()
    [trace] = ada.flushed()
    assert_matches_ledger(trace, api)
    assert "Done offline." in ada.wind("show", trace["id"]).stdout


def test_killed_in_a_tool(ada, api):
    api.add({"Work": [reply(bash("true")), reply(bash(f"touch {ada.home}/busy; sleep 60"))]})
    up = ada.start(BIN / "wind", "up", "x", "--", "-p", "Work", stderr=subprocess.DEVNULL)
    wait_for((ada.home / "busy").exists)
    [transcript] = ada.home.glob(".claude/projects/*/*.jsonl")
    wait_for(lambda: api.ledger[-1]["message_id"] in transcript.read_text())

    for process in psutil.Process(up.pid).children(recursive=True):
        process.kill()

    assert up.wait(120) == 137
    [trace] = ada.json("traces")
    assert_matches_ledger(trace, api)
    assert shape(trace)["end_reason"] == "lost"


def test_interactive_with_the_question_an_interrupt_compaction_branch_and_clear(ada, api, server):
    server.sign_in(ada)
    api.add({word: [reply(f"Answered {word.lower()}.")] for word in ("Alpha", "Beta", "Gamma")})
    api.add({"Delta": [reply("Answered delta.")], "Slow": [reply(bash("touch busy; sleep 60"))]})

    with Terminal(ada, "up", "fix-login") as terminal:
        terminal.expect("Send this repository's traces")
        terminal.press("y")
        terminal.press("Enter")
        terminal.expect(PROMPT)
        terminal.type("Alpha", until="Answered alpha.")
        terminal.type("Slow", until="sleep 60")
        wait_for((ada.home / "worktrees/app-fix-login/busy").exists)
        terminal.press("Escape")
        terminal.expect("Interrupted")
        terminal.type("/compact", until="Compacted")
        terminal.type("Beta", until="Answered beta.")
        terminal.type("/branch", until="Branched")
        terminal.type("Gamma", until="Answered gamma.")
        terminal.clear(gone="Answered gamma.")
        terminal.type("Delta", until="Answered delta.")
        terminal.type("/exit", until="exited with 0")
        assert terminal.screen().count("Trace ") == 3

    traces = ada.traces("--stream", server.url)
    for trace in traces:
        assert_matches_ledger(trace, api)
    found = [(shape(t)["turns"], shape(t)["end_reason"], shape(t)["partial"]) for t in traces]
    assert found == [(1, "prompt_input_exit", False), (1, "clear", False), (3, "resume", False)]
