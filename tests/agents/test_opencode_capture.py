"""What is taken from opencode's database, and what never is."""

import json
import sys

import pytest

from tests.support.scripted import fake_token, shapeless
from tests.support.scripted_opencode import Host, StandIn, data_dir, new_id

OFF = {"WIND_TRACE": "off"}


@pytest.fixture
def worktree(ada):
    return ada.up("x", "--agent", "opencode")


def shape(trace):
    found = trace["metadata"]["provenance"]["session"]
    return found["turns"], found["partial"]


def test_what_is_added_elsewhere_after_a_kill_stays_out(ada, worktree):
    run = StandIn(ada, worktree).prompt("OWN PROMPT")
    child = run.subagent().prompt("OWN ERRAND")
    ada.settle()  # A late worker would capture it before anything was added.
    run.kill()
    elsewhere = StandIn(ada, ada.repo, resume=run).typed_command("echo HIDDEN", "HIDDEN")
    elsewhere.prompt("HIDDEN").subagent(resume=child).turn("HIDDEN", "HIDDEN")
    elsewhere.subagent().turn("HIDDEN", "HIDDEN")
    elsewhere.store(new_id("msg"), {"role": "from-the-future", "note": "HIDDEN"})
    elsewhere.answer("HIDDEN").end()
    StandIn(ada, ada.repo).turn("HIDDEN").end()
    run.sql("UPDATE session SET title = 'HIDDEN', revert = 'HIDDEN', share_url = 'HIDDEN'")

    [trace] = ada.flushed()

    text = ada.exported(trace)
    assert ("OWN PROMPT" in text, "OWN ERRAND" in text, "HIDDEN" in text) == (True, True, False)
    assert shape(trace) == (1, True)


def test_a_prompt_typed_elsewhere_stays_out_even_if_this_process_answers_it(ada, worktree):
    run = StandIn(ada, worktree).turn("One")
    run.prompt_id = StandIn(ada, ada.repo, resume=run).prompt("HIDDEN").prompt_id
    run.answer("Done.").end()

    [trace] = ada.flushed()

    assert ("HIDDEN" in ada.exported(trace), shape(trace)) == (False, (1, True))


def test_a_prompt_typed_elsewhere_into_a_new_session_stays_out(ada, worktree):
    run = StandIn(ada, worktree)
    StandIn(ada, ada.repo, resume=run).turn("HIDDEN")
    run.turn("One").end()

    [trace] = ada.flushed()

    assert ("HIDDEN" in ada.exported(trace), shape(trace)) == (False, (1, True))


def test_a_fork_inherits_only_what_was_connected_and_counts_none_of_it(ada, worktree):
    parent = StandIn(ada, worktree, env=OFF).turn("HIDDEN", "HIDDEN").end()
    StandIn(ada, worktree, resume=parent).turn("SHARED").end()
    fork = StandIn(ada, worktree, fork=parent).turn("OWN").end()
    StandIn(ada, worktree, fork=parent).end()  # Nothing was said in it.

    traces = {trace["conversation"]: trace for trace in ada.flushed()}

    text = ada.exported(traces[fork.id])
    assert set(traces) == {parent.id, fork.id}
    assert ("HIDDEN" in text, "SHARED" in text, "OWN" in text) == (False, True, True)
    [use] = traces[fork.id]["metadata"]["provenance"]["models"].values()
    assert (shape(traces[fork.id]), use["responses"]) == ((1, True), 1)


@pytest.mark.parametrize(("how", "turns"), [(["connect"], 3), (["up", "x", "--no-launch"], 1)])
def test_only_connect_takes_in_the_earlier_part(ada, worktree, how, turns):
    ada.wind("disconnect", cwd=worktree)
    run = StandIn(ada, worktree).turn("EARLIER").prompt("EARLIER")
    run.subagent().turn("EARLIER ERRAND")

    ada.wind(*how, cwd=worktree)
    run.answer("Done.").turn("Later").end()

    [trace] = ada.flushed()
    text, whole = ada.exported(trace), turns == 3
    assert (shape(trace), "EARLIER" in text, "ERRAND" in text) == ((turns, not whole), whole, whole)


def test_a_subagent_resumed_by_a_later_process_is_still_one_subagent(ada, worktree):
    first = StandIn(ada, worktree).prompt("One")
    child = first.subagent().turn("First errand")
    first.answer("Done.").end()
    second = StandIn(ada, worktree, resume=first).prompt("Two")
    second.subagent(resume=child).turn("Second errand")
    second.answer("Done.").end()

    [trace] = ada.flushed()

    subagents = trace["metadata"]["provenance"]["subagents"]
    [use] = subagents["models"].values()
    assert (subagents["count"], use["responses"], shape(trace)) == (1, 2, (2, False))


def test_a_change_that_keeps_the_size_makes_a_new_revision(ada, worktree):
    first = StandIn(ada, worktree).turn("AAAA").end()
    ada.flushed()
    for table in ("message", "part"):
        first.sql(f"DELETE FROM {table}")

    StandIn(ada, worktree, resume=first).turn("BBBB").end()

    assert "BBBB" in ada.exported(ada.flushed()[0])


def test_an_undone_turn_is_kept_once_if_it_was_connected(ada, worktree):
    token = fake_token()
    hidden = StandIn(ada, worktree, env=OFF).turn("HIDDEN").end()
    run = StandIn(ada, worktree, resume=hidden).turn("Try this", f"UNDONE {token}")
    run.undo(run.prompt_id, redo=True).undo(hidden.prompt_id).turn("Try that")

    run.undo(run.prompt_id, redo=True).end()

    [trace] = ada.flushed()
    text = ada.exported(trace)
    assert [text.count(x) for x in ("HIDDEN", "UNDONE", "Try that")] == [0, 1, 1]
    assert (shape(trace), ada.holders_of(token)) == ((2, True), [])


def test_odd_rows_are_kept_and_passed_over(ada, worktree):
    token = fake_token()
    run = StandIn(ada, worktree).prompt("Half an emoji \ud83d").respond("Fine.", finish="stop")
    odd = {"type": "tool", "tool": "bash", "callID": "odd", "state": ["ODD STATE"]}
    for part in (f"TORN {token}", "[1]", '{\n"type": "text",\n"text": "On lines."}', odd):
        run.add_part(run.last, part)
    run.add_part(run.last, odd | {"tool": "write", "state": {"input": {"filePath": "a.py"}}})
    run.store(new_id("msg"), {"role": "from-the-future", "note": "ODD ROLE"})
    run.respond("Odd counts.", finish="stop", tokens={"input": "many"}).idle().end()

    [trace] = ada.flushed()

    lines = ada.export(trace)[f"{run.id}.jsonl"].splitlines()
    text = json.dumps([json.loads(line) for line in lines])
    assert all(kept in text for kept in ("TORN", "ODD STATE", "ODD ROLE")) and token not in text
    [use] = trace["metadata"]["provenance"]["models"].values()
    assert (use["input"], use["responses"]) == (100, 2)
    shown = ada.wind("show").stdout
    assert all(said in shown for said in ("> Half an emoji", "On lines.", "Odd counts."))
    assert "* write a.py\n" in shown


def test_a_spilled_result_is_taken_and_no_other_file(ada, worktree):
    run = StandIn(ada, worktree).prompt("One")
    folder = data_dir(ada) / "tool-output"
    folder.mkdir()
    (folder / "tool_own").write_text("the whole walrus\n")
    for path in (folder / "tool_other", data_dir(ada) / "auth.json"):
        path.write_text("HIDDEN")
    (folder / "tool_link").symlink_to(folder / "tool_other")
    for name in ("tool_own", "tool_link", "tool_gone", "../auth.json"):
        run.tool("cat big", "...output truncated...", outputPath=f"{folder}/{name}")
    run.answer("Done.").end()

    [trace] = ada.flushed()

    assert "HIDDEN" not in ada.exported(trace)
    assert len(ada.json("search", "walrus")["hits"]) == 1


def test_billing_has_the_type_of_the_providers_login_and_nothing_else(ada, worktree):
    key, token = shapeless(), shapeless()
    run = StandIn(ada, worktree, env={"ANTHROPIC_API_KEY": key})
    logins = {"openai": {"type": "api"}, "anthropic": {"type": "oauth", "accountId": token}}
    (data_dir(ada) / "auth.json").write_text(json.dumps(logins))
    run.turn(f"It is {key}").end()

    [trace] = ada.traces()

    billing = {"connection": "unknown", "billing_type": "oauth", "api_key_present": True}
    assert trace["metadata"]["provenance"]["billing"] == billing
    assert ada.holders_of(key) == ada.holders_of(token) == []


def test_a_database_that_cannot_be_read_puts_the_capture_off(ada, worktree):
    run = StandIn(ada, worktree).turn("One")
    run.sql("ALTER TABLE part RENAME TO away")
    run.end()

    failed = ada.wind("flush", check=False)
    assert (failed.returncode, "opencode.db" in failed.stderr) == (1, True)

    run.sql("ALTER TABLE away RENAME TO part")
    database = data_dir(ada) / "opencode.db"
    renamed = database.rename(database.with_name("opencode-dev.db"))  # Another channel's name.
    before = renamed.read_bytes()
    assert shape(ada.flushed()[0]) == (1, False)
    assert renamed.read_bytes() == before


@pytest.mark.parametrize("env", [OFF, None])
def test_an_imported_fork_of_a_deleted_session_repeats_none_that_was_off(ada, worktree, env):
    parent = StandIn(ada, worktree if env else ada.repo, env=env).turn("EARLIER").end()
    StandIn(ada, ada.repo, fork=parent).turn("Forked").end()
    parent.sql("DELETE FROM session WHERE id = ?", parent.id)

    ada.wind("import", "--yes")

    [trace] = ada.traces()
    assert ("EARLIER" in ada.exported(trace)) == (env is None)


def test_under_a_server_an_attached_clients_off_holds(ada, worktree):
    run = StandIn(ada, worktree, host=Host(ada, worktree, command="serve")).turn("BEFORE")
    program = ada.home / "bin/opencode"
    program.write_text("import time; time.sleep(600)")
    client = ada.start(sys.executable, program, "run", "--attach", run.host.url, env=OFF)
    run.turn("HIDDEN", "HIDDEN")
    client.kill()
    client.wait()
    run.turn("AFTER").end()

    text = ada.exported(ada.flushed()[0])

    assert [word for word in ("BEFORE", "HIDDEN", "AFTER") if word in text] == ["BEFORE", "AFTER"]
