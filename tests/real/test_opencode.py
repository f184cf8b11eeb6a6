"""The real opencode, started by `wind up`, against a scripted API."""

import json
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from tests.support.mock_opencode import MODEL, MockAPI, bash, equip_with_opencode, task
from tests.support.person import BIN, ROOT, wait_for
from tests.support.real import Terminal
from tests.support.scripted import shapeless
from tests.support.scripted_opencode import connect, data_dir
from wind.model.messages import hashed

UP = ("up", "x", "--agent", "opencode")


@pytest.fixture
def api():
    with MockAPI() as running:
        yield running


def assert_matches_ledger(trace, api):
    found = trace["metadata"]["provenance"]
    use = {key: count for key, count in found["models"][MODEL].items() if key != "turns"}
    assert ({MODEL: use}, found["tools"]) == api.served(trace["conversation"])
    return found


def kill_with_children(agent):
    for process in [agent, *agent.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def plant_credentials(person):
    """A row in every table that has a column for one, and a login."""
    secret = shapeless()
    (data_dir(person) / "auth.json").write_text(
        json.dumps({"mock": {"type": "api", "key": secret}})
    )
    with connect(person) as database:
        for table in ("account", "control_account", "credential"):
            columns = database.execute(f"PRAGMA table_info({table})").fetchall()
            values = [
                0 if "int" in kind.lower() else json.dumps(secret) for _, _, kind, *_ in columns
            ]
            database.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(values))})", values)
    return secret


def test_a_turn_that_searches_with_a_subagent_an_mcp_server_and_secrets(ada, api, router):
    server = {"type": "local", "command": [sys.executable, f"{ROOT}/tests/support/mcp_server.py"]}
    key = equip_with_opencode(ada, api)
    ada.env["OPENCODE_CONFIG_CONTENT"] = json.dumps({"mcp": {"my.docs": server}})
    ada.run("opencode", "db", "SELECT 1")  # Makes the database.
    planted, secret = plant_credentials(ada), shapeless()
    worktree = ada.up(*UP[1:], "--stream", router.url)
    (worktree / ".env").write_text(f"WIDGET={secret}\n")
    first = ["Checking.", bash("cut -d= -f2 .env; echo MARKER; false"), bash("seq 9000")]
    api.script["Fix the login"] = [
        [*first, ("my_docs_lookup", {"query": "MARKER"}), task("Errand MARKER")],
        ["Searching.", bash("wind search walrus")],
        ["The login is fixed."],
    ]
    api.script["Errand"] = [["MARKER", bash("wind search narwhal")], ["Errand done."]]

    done = ada.wind(*UP, "--wait", "--", "run", "Fix the login")

    [trace] = ada.json("traces")
    assert f"wind show {trace['id'][:10]}" in done.stderr
    found = assert_matches_ledger(trace, api)
    [child] = {row["session"] for row in api.ledger} - {trace["conversation"]}
    assert (found["subagents"]["models"], found["subagents"]["tools"]) == api.served(child)
    assert (found["mcp_servers"], found["harness"]["version"]) == (["my.docs"], "1.19.5")
    assert found["billing"] == {"connection": "unknown", "billing_type": "api"}
    assert (found["session"]["partial"], found["session"]["end_reason"]) == (False, "dispose")
    files = ada.export(trace)
    assert any(data.startswith(b"1\n2\n") for name, data in files.items() if "tool-output" in name)
    for value in (planted, secret, key):
        assert value.encode() not in b"".join(files.values())
    assert ada.holders_of(planted) == ada.holders_of(key) == []
    [system] = [one for one in api.requests[-1]["messages"] if one["role"] == "system"]
    assert "wind search WORDS" in system["content"]

    [record], [by_subagent, asked] = router.records(), router.searches()
    assert "MARKER" not in json.dumps([record, asked])
    assert "call" not in by_subagent
    call = hashed(next(iter(api.ledger[-2]["calls"])))
    ids = {"session_id": hashed(trace["conversation"]), "turn_id": record["turn_id"]}
    assert asked["call"] == {**ids, "call_id": call, "text": "Checking.\n\nSearching."}
    assert all(step.pop("duration_ms") >= 0 for step in record["steps"] if "name" in step)
    used = api.served(trace["conversation"])[0][MODEL]
    assert record == {
        **ids,
        "harness": "opencode",
        "model": MODEL,
        "usage": {key: count for key, count in used.items() if key != "responses"},
        "status": "completed",
        "final_text": "The login is fixed.",
        "final_chars": 19,
        "truncated": False,
        "user_text": "Fix the login",
        "steps": [
            {"type": "text", "text": "Checking."},
            {"type": "tool", "name": "bash", "ok": False},
            {"type": "tool", "name": "bash", "ok": True},
            {"type": "tool", "name": "my_docs_lookup", "ok": True},
            {"type": "tool", "name": "task", "ok": True},
            {"type": "text", "text": "Searching."},
            {"type": "tool", "name": "bash", "ok": True, "call_id": call},
            {"type": "text", "text": "The login is fixed."},
        ],
    }


def test_killed_in_a_tool_then_resumed_elsewhere_then_forked(ada, api):
    equip_with_opencode(ada, api)
    worktree = ada.up(*UP[1:])
    api.script["Work"] = [[bash("true")], [bash("touch busy; sleep 60")]]
    api.script |= {"Unshared": [[bash("touch Unshared; sleep 60")]], "Next": [["Ok."]]}
    up = ada.start(BIN / "wind", *UP, "--", "run", "Work", stderr=subprocess.DEVNULL)
    wait_for((worktree / "busy").exists)
    [agent] = psutil.Process(up.pid).children()

    kill_with_children(agent)

    assert up.wait(120) == 137
    [killed] = ada.json("traces")
    found, cut = killed["metadata"]["provenance"], api.ledger.pop()
    assert (found["session"]["end_reason"], found["tools"]) == ("lost", {"bash": 2})
    # opencode stores a response's tokens only once its tools have run.
    assert (
        found["models"][MODEL]["input"] == api.ledger[0]["usage"]["input"] != cut["usage"]["input"]
    )
    assert "touch busy" in ada.wind("show").stdout

    # opencode goes back to the worktree for it, but this is not where it was launched.
    elsewhere = ada.start("opencode", "run", "--session", killed["conversation"], "Unshared")
    wait_for((worktree / "Unshared").exists)
    kill_with_children(psutil.Process(elsewhere.pid))
    ada.wind(*UP, "--", "run", "--continue", "--fork", "Next")

    [fork] = [trace for trace in ada.flushed() if trace["id"] != killed["id"]]
    shape, text = assert_matches_ledger(fork, api)["session"], ada.exported(fork)
    assert (shape["turns"], shape["partial"]) == (1, True)
    assert ("touch busy" in text, "Unshared" in text + ada.exported(killed)) == (True, False)


def test_interactive_with_an_interrupt_a_failure_undo_a_command_and_compaction(ada, api, router):
    equip_with_opencode(ada, api)
    worktree = ada.up(*UP[1:], "--stream", router.url)
    (ada.home / "bin/wind").symlink_to(BIN / "wind")  # `!` runs a login shell, with its own PATH.
    api.script["Alpha"] = [[bash("wind search one")], [bash("touch busy; sleep 60")]]
    api.script["Beta"] = [[bash("wind search two")], 400]

    with Terminal(ada, *UP, "--", "--prompt", "Alpha") as terminal:
        wait_for((worktree / "busy").exists)
        terminal.press("Escape")
        terminal.expect("again to interrupt")
        terminal.press("Escape")
        terminal.expect("interrupted")
        terminal.type("Beta", until="Scripted.")
        wait_for(lambda: len(router.records()) == 2)  # The undo takes the turn from the database.
        terminal.type("/undo", until="reverted")
        terminal.expect("Beta")  # It is put back to be edited.
        terminal.press("C-c")
        wait_for(lambda: "Beta" not in terminal.screen())
        terminal.press("!")
        terminal.expect("Shell")
        terminal.type("~/bin/wind search three; echo $((6 * 7))ran", until="42ran")
        terminal.type("/compact", until="A summary.")
        terminal.type("/exit", until="exited with 0")

    found = [(record["user_text"], record["status"]) for record in router.records()]
    assert sorted(found) == [("Alpha", "interrupted"), ("Beta", "failed")]
    assert ["call" in search for search in router.searches()] == [True, True, False]
    [trace] = ada.json("traces")
    known = trace["metadata"]["provenance"]
    assert (known["session"]["turns"], known["session"]["partial"]) == (2, False)
    assert known["tools"] == api.served(trace["conversation"])[1]
    with connect(ada) as database:
        assert database.execute("SELECT id FROM part WHERE data LIKE '%Beta%'").fetchall() == []
    shown = ada.wind("show").stdout
    in_order = ["[interrupted]", "[failed] Scripted.", "! ~/bin/wind search", "[compacted]"]
    assert sorted(in_order, key=shown.index) == in_order
