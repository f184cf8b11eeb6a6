"""`wind ls`."""

import json
import os
import re
import shutil
import subprocess
import time
from datetime import datetime
from pathlib import Path

from rich.cells import cell_len

from tests.support.person import BIN, wait_for
from tests.support.real import Terminal
from tests.support.scripted import Claude, shapeless
from tests.worktrees.hosting import board, write


def state(person):
    return board(person)["x"]["state"]


def calls(claude, name):
    return claude.respond({"type": "tool_use", "id": f"toolu_{name}", "name": name, "input": {}})


def test_the_state_follows_a_conversation(ada):
    worktree = ada.up("x")
    claude = Claude(ada, worktree)
    assert (state(ada), board(ada)["x"]["agent"]) == ("idle", "claude")
    calls(claude.prompt("Go"), "Bash")
    assert state(ada) == "working"
    claude.line("user", {"content": "[Request interrupted by user for tool use]"})
    assert state(ada) == "idle"
    calls(claude.prompt("Ask me"), "AskUserQuestion")
    assert state(ada) == "waiting"
    calls(claude.prompt("Edit"), "Write")
    os.utime(claude.path, (time.time() - 60,) * 2)
    assert "waiting for you" in ada.wind("ls").stdout
    claude.turn("Finish")
    assert state(ada) == "idle"
    claude.end()
    assert state(ada) == "ended"
    again = Claude(ada, worktree).prompt("Again")
    ada.settle()
    again.kill()
    assert (state(ada), board(ada)["x"]["unsent"]) == ("lost", 1)


def test_tokens_count_while_it_runs_and_agree_with_the_traces(ada):
    worktree = ada.up("x")
    parent = Claude(ada, worktree).turn("One").subagent("Look", "Found").end()
    fork = Claude(ada, worktree, fork=parent).turn("Two")
    live = board(ada)["x"]["tokens"]
    fork.end()

    found = [trace["metadata"]["provenance"] for trace in ada.flushed()]
    used = [m for p in found for m in [*p["models"].values(), *p["subagents"]["models"].values()]]
    assert live == {key: sum(model[key] for model in used) for key in live}
    assert (board(ada)["x"]["tokens"], board(ada)["x"]["unsent"]) == (live, 0)


def test_it_counts_unsent_traces_and_asks_no_network(ada, origin, server):
    server.sign_in(ada)
    worktree = ada.up("x", "--stream", server.url)
    server.kill()
    Claude(ada, worktree).turn("Go").end()
    ada.settle()
    ada.git("config", "remote.origin.uploadpack", f"touch {ada.home}/asked; false")

    assert (board(ada)["x"]["unsent"], (ada.home / "asked").exists()) == (1, False)


def test_commits_changes_and_overlaps(ada):
    one, two, other = ada.up("one"), ada.up("two"), ada.up("other")
    assert [row["overlaps"] for row in board(ada).values()] == [[]] * 3
    ada.commit("Work", {"shared.py": "1", "own.py": "1"}, one)
    write(two, {"shared.py": "2", "README.md": "2"})
    write(other, {"new/a": "1", "new/b": "1"})
    ada.commit("Meanwhile", {"m": "1"})
    ada.git("config", "status.showUntrackedFiles", "no")
    index = Path(ada.git("rev-parse", "--absolute-git-dir", cwd=two), "index")
    untouched = index.stat().st_ctime_ns

    rows = board(ada)

    counts = {name: (row["ahead"], row["behind"], row["uncommitted"]) for name, row in rows.items()}
    assert counts == {"one": (1, 1, 0), "two": (0, 1, 2), "other": (0, 1, 2)}
    assert rows["one"]["overlaps"] == [{"name": "two", "files": ["shared.py"]}]
    assert "shared.py  (one, two)" in ada.wind("ls").stdout
    assert index.stat().st_ctime_ns == untouched
    ada.git("merge", "-q", "--no-edit", "one")
    ada.commit("Two", {"README.md": "2"}, two)
    assert (board(ada)["two"]["overlaps"], board(ada)["two"]["uncommitted"]) == ([], 1)


def test_it_fits_80_columns_and_cuts_no_name(ada):
    names = ["x", "修复登录页面", "feature/a-name-that-goes-on-for-rather-longer-than-is-wise"]
    for worktree in map(ada.up, names):
        write(worktree, {"odd\x1b[2Jname": "1"})
    ada.git("switch", "-qc", "a-detour-of-the-agents-own-making", cwd=ada.up("x"))
    calls(Claude(ada, ada.up("x")).prompt("Ask"), "AskUserQuestion")

    shown = ada.wind("ls", env={"COLUMNS": "80"}).stdout

    assert max(map(cell_len, shown.split("\n"))) <= 80
    assert all(text in shown for text in [*names, "a-detour-of-the-agents-own-making"])
    assert "\x1b" not in shown


def test_all_lists_every_repository_from_anywhere(ada):
    other = ada.home / "shop"
    ada.git("clone", "-q", ".", other)
    assert (ada.json("ls"), ada.wind("ls").stdout) == ([], "")
    ada.up("x")
    ada.wind("connect", cwd=other)

    rows = board(ada, "--all", cwd=ada.home)

    assert {name: row["made_by_wind"] for name, row in rows.items()} == {"x": True, "shop": False}
    assert "--all" in ada.fails("ls", cwd=ada.home)
    shutil.rmtree(other)
    assert list(board(ada, "--all")) == ["x"]


def test_a_missing_or_broken_worktree_does_not_hide_the_others(ada):
    shutil.rmtree(ada.up("gone"))
    ada.manifest_path(ada.up("broken")).write_text("{")

    rows = board(ada)

    assert (rows["gone"]["state"], "is broken" in rows["broken"]["problem"]) == ("missing", True)


def test_watch_gives_a_line_of_json_for_each_change(ada):
    worktree = ada.up("x")
    watch = ada.start(BIN / "wind", "ls", "--watch", "--json", stdout=subprocess.PIPE)
    before = json.loads(watch.stdout.readline())

    (worktree / "new").touch()

    after = json.loads(watch.stdout.readline())
    assert (before[0]["uncommitted"], after[0]["uncommitted"]) == (0, 1)


def test_those_that_need_the_person_come_first_with_their_time_and_words(ada):
    ada.up("a-unused")
    Claude(ada, ada.up("b-works")).prompt("Go").respond("Looking.")
    Claude(ada, ada.up("c-done")).turn("Go", "All\ndone.")
    Claude(ada, ada.up("d-failed")).prompt("Go").hook("StopFailure", error="rate_limit")
    began = time.time()
    for name in ("f-asked-first", "e-asked-last"):
        asked = {"tool_name": "AskUserQuestion", "tool_input": {"questions": [{"question": name}]}}
        Claude(ada, ada.up(name)).prompt("Go").hook("PermissionRequest", **asked)
    ada.settle()

    rows = board(ada)

    assert [(name[0], row["state"], row["last_message"]) for name, row in rows.items()] == [
        ("f", "waiting", "f-asked-first"),
        ("e", "waiting", "e-asked-last"),
        ("d", "failed", "rate_limit"),
        ("c", "idle", "All done."),
        ("a", "idle", None),
        ("b", "working", "Looking."),
    ]
    assert began < datetime.fromisoformat(rows["f-asked-first"]["since"]).timestamp() < time.time()
    assert (rows["a-unused"]["since"], board(ada)) == (None, rows)
    assert re.search(r"failed +\d+[sm] .*\n    rate_limit\n", ada.wind("ls").stdout)


def test_a_message_follows_what_becomes_secret_or_is_forgotten(ada):
    worktree, secret = ada.up("x"), shapeless()
    Claude(ada, worktree).turn("Go", f"Use {secret} here.").end()
    [trace] = ada.traces()
    assert secret in board(ada)["x"]["last_message"]

    (worktree / ".env").write_text(f"WIDGET={secret}\n")
    assert re.fullmatch(r"Use \[REDACTED:\S+\] here.", board(ada)["x"]["last_message"])

    ada.wind("forget", trace["id"], "--yes")
    assert (board(ada)["x"]["last_message"], ada.holders_of(" here.", "sessions")) == (None, [])


def test_no_message_is_shown_where_a_secret_value_was_missed(ada):
    worktree, secret = ada.up("x"), shapeless()
    with ada.without_workers():
        Claude(ada, worktree, env={"DB_PASSWORD": secret}).turn("Go", f"It is {secret}.")

    assert (state(ada), board(ada)["x"]["last_message"]) == ("idle", None)


def test_watch_rings_when_an_agent_needs_the_person(ada):
    claude = Claude(ada, ada.up("x")).prompt("Go")
    with Terminal(ada, "ls", "--watch") as terminal:
        terminal.expect("working")
        assert not terminal.has_rung()

        claude.answer("Finished.")

        wait_for(terminal.has_rung)


def test_an_agent_that_reports_to_a_server_is_shown_no_messages(ada, server):
    Claude(ada, ada.up("x")).turn("Go", "For Ada alone.")
    server.sign_in(ada)
    shared = Claude(ada, ada.up("y", "--stream", server.url)).prompt("Look around")
    ada.settle()

    assert "For Ada alone." in ada.wind("ls").stdout
    assert "For Ada alone." not in shared.shell("ls", "--json").stdout
