"""The real Codex, started by `wind up`, against a scripted API."""

import json
import signal
import subprocess
from contextlib import suppress

import psutil
import pytest

from tests.support.mock_codex_api import MockAPI, Reply, code, direct, shell
from tests.support.person import BIN, wait_for
from tests.support.real import Terminal
from tests.support.real_codex import equip_with_codex, grant_trust, listed_hooks
from tests.support.scripted import shapeless
from tests.support.scripted_codex import StandIn
from wind.model.messages import hashed

UP = ("up", "x", "--agent", "codex")
CURSOR = "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}"
SEARCH = ("mcp__wind__search", {"query": "walrus"})


@pytest.fixture
def api(ada):
    with MockAPI() as running:
        equip_with_codex(ada, running)
        yield running


@pytest.fixture
def trusted(ada, api):
    ada.wind("setup", "--agent", "codex")
    grant_trust(ada)


def shape(trace):
    return trace["metadata"]["provenance"]["session"]


def assert_matches_ledger(trace, api, subagent_prompts=()):
    found = trace["metadata"]["provenance"]
    for use in found["models"].values():
        del use["turns"]
    assert found["models"], "the trace counted nothing"
    own = api.served(lambda row: row["thread"] == trace["conversation"])
    assert (found["models"], found["tools"]) == own
    delegated = api.served(lambda row: row["prompt"] in subagent_prompts)
    assert (found["subagents"]["models"], found["subagents"]["tools"]) == delegated


def test_headless_with_a_subagent_and_a_secret_then_a_resume_and_a_fork(ada, api, trusted):
    worktree, secret = ada.up(*UP[1:]), shapeless()
    (worktree / ".env").write_text(f"WIDGET={secret}\n")
    patch = ("apply_patch", "*** Begin Patch\n*** Add File: fix.txt\n+fixed\n*** End Patch")
    work = code(shell("cut -d= -f2 .env; echo $OPENAI_API_KEY"), shell("false"), patch)
    spawn = direct("spawn_agent", {"task_name": "scout", "message": "Errand"}, "collaboration")
    wait = direct("wait_agent", {"timeout_ms": 60000}, "collaboration")
    fix = [Reply("Looking.", [work], "Hm."), Reply(None, [spawn]), Reply(None, [wait])]
    api.add({"Fix the login": [*fix, Reply("The login is fixed.")]})
    api.add({"Errand": [Reply(None, [code(shell("ls"))]), Reply("Scouted.")]})
    api.add({"Again": [Reply(None, [direct(*shell("true"))]), Reply("Ok.")]})

    done = ada.wind(*UP, "--", "exec", "Fix the login")

    [trace] = ada.json("traces")  # No flush, and no waiting: `up` has seen to it.
    assert (done.stdout, "warning" in done.stderr.split("OpenAI Codex")[0]) == (
        "The login is fixed.\n",
        False,
    )
    assert "connected to the wind session" in json.dumps(api.requests[0]["input"])
    assert_matches_ledger(trace, api, ["Errand"])
    assert trace["metadata"]["provenance"]["billing"]["api_key_present"] is True
    assert ada.holders_of(secret, "store") == ada.holders_of(ada.env["OPENAI_API_KEY"]) == []
    shown = ada.wind("show").stdout
    assert all(text in shown for text in ("> Fix the login", "fix.txt", "Scouted.", "fixed."))

    ada.wind(*UP, "--", "exec", "-m", "gpt-5.5", "fork", trace["conversation"], "Again")
    ada.wind(*UP, "--", "exec", "resume", trace["conversation"], "More")

    parent, fork = sorted(ada.json("traces"), key=lambda one: one["conversation"])
    assert_matches_ledger(parent, api, ["Errand"])
    assert fork["metadata"]["provenance"]["tools"] == {"exec_command": 1}
    found = [(shape(one)["turns"], shape(one)["partial"]) for one in (parent, fork)]
    assert found == [(2, False), (1, False)]


def test_history_from_an_unconnected_run_stays_out_of_a_compaction(ada, api, trusted):
    ada.run("codex", "exec", "-m", "gpt-5.5", "Unshared")

    # Codex goes back to the main checkout for it, but this is where it was launched.
    ada.wind(*UP, "--", "exec", "-m", "gpt-6.2-sol", "resume", api.ledger[0]["thread"], "Next")

    [trace] = ada.json("traces")
    assert "compaction" in [row["kind"] for row in api.ledger]
    assert ("Unshared" in ada.exported(trace), shape(trace)["partial"]) == (False, True)
    assert "> Next" in ada.wind("show").stdout


def test_a_turn_that_searches_sends_one_right_record(ada, api, router, trusted):
    ada.env["WIND_HOME"] = str(ada.wind_home.rename(ada.home / "moved"))
    ada.wind_home = ada.home / "moved"
    old = ada.up("old", "--agent", "codex", "--stream", router.url)
    StandIn(ada, old).turn("A walrus", "Use a narwhal").end()
    failing = code(shell("sleep 1; echo MARKER; false"))
    steps = [Reply("Checking.", [failing], "MARKER"), Reply("Searching.", [code(SEARCH)])]
    api.add({"Go on": [*steps, Reply("It is a narwhal.")]})
    ada.settle()

    ada.wind(*UP, "--", "exec", "Go on")

    [record], [asked] = router.records(), router.searches()
    assert "Use a narwhal" in json.dumps(api.requests[-1]["input"])
    assert "MARKER" not in json.dumps([record, asked])
    about = json.loads(api.requests[-1]["client_metadata"]["x-codex-turn-metadata"])
    ids = {"session_id": hashed(about["session_id"]), "turn_id": hashed(about["turn_id"])}
    call = asked["call"].pop("call_id")
    assert asked["call"] == {**ids, "text": "Checking.\n\nSearching."}
    durations = [step.pop("duration_ms") for step in record["steps"] if step["type"] == "tool"]
    assert min(durations) >= 0
    [(model, usage)] = api.served(lambda row: True)[0].items()
    del usage["responses"]
    assert record == {
        **ids,
        "harness": "codex",
        "model": model,
        "usage": usage,
        "status": "completed",
        "final_text": "It is a narwhal.",
        "final_chars": 16,
        "truncated": False,
        "user_text": "Go on",
        "steps": [
            {"type": "text", "text": "Checking."},
            {"type": "tool", "name": "exec_command", "ok": False},
            {"type": "text", "text": "Searching."},
            {"type": "tool", "name": "mcp__wind__search", "ok": True, "call_id": call},
            {"type": "text", "text": "It is a narwhal."},
        ],
    }


def test_failed_and_interrupted_turns_are_reported(ada, api, router, trusted):
    ada.up(*UP[1:], "--stream", router.url)
    search = direct("search", SEARCH[1], "mcp__wind")
    api.add({"Doomed": [Reply("Trying.", [search]), Reply(status=400)]})
    api.add({"Slow": [Reply(None, [code(SEARCH)]), Reply("Half", hang=True)]})

    ada.wind(*UP, "--", "exec", "-m", "gpt-5.5", "Doomed", check=False)
    up = ada.start(BIN / "wind", *UP, "--", "exec", "Slow", stderr=subprocess.DEVNULL)
    assert api.hanging.wait(120)
    psutil.Process(up.pid).children()[0].send_signal(signal.SIGINT)
    up.wait(120)

    found = [(r["user_text"], r["status"], "final_text" in r) for r in router.records()]
    assert found == [("Doomed", "failed", False), ("Slow", "interrupted", False)]
    assert [asked["call"].get("text") for asked in router.searches()] == ["Trying.", None]
    for trace in ada.flushed("--stream", router.url):
        assert_matches_ledger(trace, api)


def test_killed_in_the_middle_of_a_turn(ada, api, trusted):
    api.add({"Work": [Reply(None, [code(shell("true"))]), Reply("Half an answer", hang=True)]})
    up = ada.start(BIN / "wind", *UP, "--", "exec", "Work", stderr=subprocess.DEVNULL)
    assert api.hanging.wait(120)
    [rollout] = ada.home.glob(".codex/sessions/*/*/*/*.jsonl")
    wait_for(lambda: "Half an answer" in rollout.read_text())

    for process in reversed(psutil.Process(up.pid).children(recursive=True)):
        process.kill()

    assert up.wait(120) == 137
    [trace] = ada.json("traces")
    assert_matches_ledger(trace, api)
    assert (shape(trace)["end_reason"], "Half an answer" in ada.wind("show").stdout) == (
        "lost",
        True,
    )


def test_untrusted_hooks_are_named_and_other_hooks_keep_their_trust(ada, api):
    done = ada.wind(*UP, "--", "exec", "Hello")

    assert "wind's hooks are not trusted yet" in done.stderr
    assert (ada.flushed(), {hook["trustStatus"] for hook in listed_hooks(ada)}) == (
        [],
        {"untrusted"},
    )

    path = ada.home / ".codex/hooks.json"
    settings = json.loads(path.read_text())
    settings["hooks"]["Stop"].append({"hooks": [{"type": "command", "command": "true"}]})
    path.write_text(json.dumps(settings))
    grant_trust(ada)
    assert "warning" not in ada.wind("setup", "--agent", "codex").stderr
    ada.wind("setup", "--remove")
    assert [(hook["command"], hook["trustStatus"]) for hook in listed_hooks(ada)] == [
        ("true", "trusted")
    ]


def test_in_the_terminal_with_the_review_of_hooks_a_command_and_an_interrupt(ada, api):
    api.add({"Alpha": [Reply(None, [code(shell("true"))]), Reply("Answered alpha.")]})
    api.add({"Slow": [Reply("Half", hang=True)], "Beta": [Reply("Answered beta.")]})

    with Terminal(ada, *UP) as terminal:
        terminal.expect("Hooks need review")

        def reached_trust_all():  # Keys that come too soon are dropped, so it may take several.
            terminal.press("Down")
            ada.run("sleep", "0.5")
            return f"{CURSOR} 2. Trust all" in terminal.screen()

        wait_for(reached_trust_all)
        terminal.press("Enter")
        terminal.expect("GPT-")
        terminal.type("Alpha", until="Answered alpha.")
        terminal.type("Slow", until="Slow")
        assert api.hanging.wait(120)
        terminal.press("Escape")
        terminal.expect("interrupted")
        terminal.press("!")
        terminal.type("echo $((6 * 7))000", until="42000")
        terminal.type("Beta", until="Answered beta.")
        terminal.type("/quit", until="exited with 0")
        assert "wind show" in terminal.screen()

    [trace] = ada.json("traces")
    assert_matches_ledger(trace, api)
    assert [shape(trace)[key] for key in ("turns", "partial", "end_reason")] == [3, False, "other"]
    assert trace["metadata"]["provenance"]["environment"]["terminal"] == "tmux"
    assert all(text in ada.wind("show").stdout for text in ("[interrupted]", "42000"))
    assert "warning" not in ada.wind("setup", "--agent", "codex").stderr


@pytest.fixture
def stop_daemon(ada):
    def stop():
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.exe().startswith(f"{ada.home}/.codex/packages/"):
                    process.kill()

    yield stop
    stop()


def test_under_the_daemon_each_clients_switch_is_seen(ada, api, trusted, server, stop_daemon):
    server.sign_in(ada)
    ada.wind("connect", "--agent", "codex", "--stream", server.url)
    api.add({word: [Reply(f"Answered {word}.")] for word in ("Alpha", "Unshared", "Meanwhile")})

    with Terminal(ada, program="codex") as willing:
        willing.expect("GPT-")
        willing.type("Alpha", until="Answered Alpha.")
        with Terminal(ada, "WIND_TRACE=off", "codex", program="env") as unwilling:
            unwilling.expect("GPT-")
            unwilling.type("Unshared", until="Answered Unshared.")
            unwilling.expect("WIND_TRACE is off")
            assert "WIND_TRACE" not in willing.screen()
            willing.type("Meanwhile", until="Answered Meanwhile.")
            willing.expect("WIND_TRACE is off")
    stop_daemon()

    [trace] = ada.flushed("--stream", server.url)
    assert "Answered Alpha." in ada.exported(trace)
    assert server.host.holders_of("Unshared") == server.host.holders_of("Meanwhile") == []
