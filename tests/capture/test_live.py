"""Each turn is captured as it ends."""

import importlib
import json
import subprocess

import pytest

from tests.support.captures import opened
from tests.support.person import wait_for
from tests.support.scripted import PER_RESPONSE, Claude, fake_token, shapeless
from tests.support.server import Front
from wind.agents import registry


@pytest.fixture
def front(server):
    with Front(server) as running:
        yield running


@pytest.fixture
def up(ada, server, front):
    server.sign_in(ada, url=front.url)
    return lambda *options: ada.up("fix-login", "--stream", front.url, *options)


def stand_in(name):
    if name == "claude":
        return Claude
    return importlib.import_module(f"tests.support.scripted_{name}").StandIn


def turn(agent, *words):
    agent.turn(*words).person.settle()
    return agent


def turns(trace):
    return trace["metadata"]["provenance"]["session"]["turns"]


def segments(front):
    return [opened(upload[3]).is_segment for upload in front.requests if upload[0] == "PUT"]


@pytest.mark.parametrize("name", registry.NAMES)
def test_a_finished_turn_is_there_while_the_next_one_runs(ada, name):
    worktree = ada.up("fix-login", "--agent", name)
    agent = turn(stand_in(name)(ada, worktree), "About walruses")
    turn(agent, "About narwhals").prompt("About okapis").tool("ls", "okapis")

    [running] = ada.flushed()

    found = [ada.json("search", word)["hits"] for word in ("walruses", "narwhals", "okapis")]
    assert [[hit["turn"] for hit in hits] for hits in found] == [[1], [2], []]
    [use] = running["metadata"]["provenance"]["models"].values()
    assert (turns(running), use["input"]) == (2, 2 * PER_RESPONSE["input"])
    assert running.get("running", False) is (name != "cursor")  # That one ends at every turn.
    agent.answer("Done.").end()
    [ended] = ada.flushed()
    assert (ended["id"], turns(ended), "running" in ended) == (running["id"], 3, False)


@pytest.mark.parametrize("name", ["claude", "codex", "opencode"])
def test_a_live_server_gets_each_turn_as_a_segment(ada, up, front, name):
    worktree = up("--live", "--agent", name)
    agent = stand_in(name)(ada, worktree)
    for number in range(3):
        turn(agent, f"Turn {number}")

    assert (segments(front), turns(*ada.traces(cwd=worktree))) == ([False, True, True], 3)


def test_a_server_gets_nothing_until_the_end_and_its_person_can_read_it(ada, up, front):
    worktree, token = up(), fake_token()
    claude = turn(turn(Claude(ada, worktree), f"First {token}"), "Second")

    assert (ada.flushed(cwd=worktree), segments(front), ada.holders_of(token)) == ([], [], [])
    shown = ada.wind("show", cwd=worktree).stdout
    assert all(text in shown for text in ("> First [REDACTED", "> Second", "running", "spool"))
    assert turns(ada.json("show", claude.id[:8])) == 2
    assert "not delivered" in ada.wind("why", "HEAD", cwd=worktree, check=False).stderr
    other = Claude(ada, ada.up("other")).prompt("Look")
    assert other.shell("show", claude.id, check=False).returncode == 1

    claude.end()
    assert ([turns(one) for one in ada.flushed(cwd=worktree)], segments(front)) == ([2], [False])
    turn(Claude(ada, worktree, resume=claude), "Third")
    shown = ada.wind("show", cwd=worktree).stdout
    assert ("> Second" in shown, "Turn 3" in shown, segments(front)) == (True, True, [False])


def test_live_is_chosen_said_listed_and_can_be_changed_midway(ada, up, front):
    ada.configure("[stream]\nlive = true\n")
    worktree = up()
    assert json.loads(ada.manifest_path(worktree).read_text())["live"] is True
    assert ("live" in ada.wind("ls").stdout, ada.json("ls")[0]["live"]) == (True, True)
    assert "live: each turn" in ada.wind("doctor", cwd=worktree, check=False).stdout
    assert "live" not in ada.wind("connect", "--no-live", cwd=worktree).stderr

    claude = turn(Claude(ada, worktree), "One")
    assert segments(front) == []
    assert "This is live" in ada.wind("connect", "--live", cwd=worktree).stderr
    turn(claude, "Two")

    assert turns(*ada.traces(cwd=worktree)) == 2


def test_turns_wait_for_a_server_that_is_down_and_then_go_together(ada, up, front):
    worktree = up("--live")
    claude = turn(Claude(ada, worktree), "One")
    front.answer = lambda method, path: (503, b"")
    turn(turn(claude, "Two"), "Three")
    assert "kept in the spool" in ada.fails("flush")

    front.answer, front.requests[:] = lambda method, path: None, []

    assert (turns(*ada.flushed(cwd=worktree)), segments(front)) == (3, [True])


@pytest.mark.parametrize("where", ["local", "--live", "--no-live"])
def test_a_secret_that_becomes_known_later_is_cut_from_earlier_turns(ada, request, where):
    worktree = ada.up() if where == "local" else request.getfixturevalue("up")(where)
    in_env, recognised = shapeless(), fake_token("", 24)
    claude = turn(Claude(ada, worktree), f"Try {in_env} or {recognised} there")
    turn(claude, "Go on")

    (worktree / ".env").write_text(f"WIDGET={in_env}\n")
    turn(claude, "I have saved it")
    assert in_env not in ada.wind("show", cwd=worktree).stdout
    turn(claude, f"So DB_PASSWORD={recognised}")
    turn(claude, f"Once more: {recognised}")

    shown = ada.wind("show", cwd=worktree).stdout
    assert ("Try [REDACTED" in shown, "Once more: [REDACTED" in shown) == (True, True)
    assert ada.holders_of(recognised) == ada.holders_of(in_env, "store") == []
    assert ada.holders_of(in_env, "spools") == []
    assert ada.json("search", in_env.split("-")[0], cwd=worktree)["hits"] == []
    if where != "local":
        assert not any(
            map(request.getfixturevalue("server").place.holders_of, (in_env, recognised))
        )


@pytest.mark.parametrize("where", ["local", "--live", "--no-live"])
def test_a_disconnect_withdraws_the_running_turns_and_keeps_the_earlier(ada, request, where):
    worktree = ada.up() if where == "local" else request.getfixturevalue("up")(where)
    stream = ("--stream", "local" if where == "local" else request.getfixturevalue("front").url)
    first = Claude(ada, worktree).turn("KEPT").end()
    [before] = ada.flushed(*stream)
    turn(turn(Claude(ada, worktree, resume=first), "WITHDRAWN"), "WITHDRAWN too")
    turn(Claude(ada, worktree), "WITHDRAWN whole")

    ada.wind("disconnect", cwd=worktree)

    assert (ada.traces(*stream), ada.holders_of("WITHDRAWN")) == ([before], [])
    assert ada.json("search", "WITHDRAWN", *stream)["hits"] == []
    assert where == "local" or not request.getfixturevalue("server").place.holders_of("WITHDRAWN")


def test_a_withdrawal_waits_for_a_server_that_is_down(ada, up, front):
    worktree = up("--live")
    turn(Claude(ada, worktree), "One")
    front.answer = lambda method, path: (503, b"")

    assert "withdrawal kept in the spool" in ada.wind("disconnect", cwd=worktree).stderr
    front.answer = lambda method, path: None

    assert ada.flushed("--stream", front.url) == []


@pytest.mark.parametrize("change", ["truncated", "rewritten", "deleted"])
def test_what_the_agent_takes_from_its_file_stays_in_the_trace(ada, change):
    claude = turn(turn(Claude(ada, ada.up()), "First"), "Second")
    text = claude.path.read_text()
    claude.path.write_text("" if change == "truncated" else text.replace("Done.", "Done!", 1))
    turn(turn(claude, "Third"), "Fourth")
    if change == "deleted":
        claude.path.unlink()

    [trace] = claude.end().person.flushed()

    shown = ada.wind("show").stdout
    assert all(f"> {word}" in shown for word in ("First", "Second", "Third", "Fourth"))
    [use] = trace["metadata"]["provenance"]["models"].values()
    assert (turns(trace), use["responses"], "running" in trace) == (4, 4, False)
    assert trace["metadata"]["provenance"]["session"]["end_reason"] == "prompt_input_exit"


def test_why_names_the_turn_of_a_running_conversation(ada):
    worktree = ada.up()
    claude = turn(Claude(ada, worktree), "One").prompt("Commit it")
    made = ada.commit("Count walruses", {"count.py": "walruses = 1\n"}, cwd=worktree)
    claude.tool('git commit -m "Count walruses"', f"[fix-login {made[:7]}] Count walruses")
    turn(claude.answer("Done."), "Three").person.settle()
    turn(claude, "Four")

    [match] = ada.json("why", made, cwd=worktree)["matches"]

    assert match["turn"] == 2


def test_a_subagent_that_outlasts_its_turn_is_counted_once(ada):
    claude = turn(Claude(ada, ada.up()), "One").prompt("Two").subagent("Look", "Looking")
    [path] = claude.path.with_suffix("").glob("subagents/*.jsonl")
    claude.answer("Started.").person.settle()

    turn(claude.respond("Found a narwhal", path=path), "Three")

    subagents = ada.traces()[0]["metadata"]["provenance"]["subagents"]
    assert (subagents["count"], [x["responses"] for x in subagents["models"].values()]) == (1, [2])
    assert len(ada.json("search", "narwhal")["hits"]) == 1


def test_follow_prints_each_turn_once_and_ends_with_the_conversation(ada):
    worktree, printed = ada.up(), ada.home / "printed"
    claude = Claude(ada, worktree)
    with printed.open("w") as out:
        follower = ada.start_wind(
            "show", "--follow", cwd=worktree, stdout=out, stderr=subprocess.PIPE
        )
    for words in ("First", "Second"):
        claude.turn(words, f"{words} answer")
        wait_for(lambda words=words: f"{words} answer" in printed.read_text())

    claude.turn("Third").end()

    assert follower.wait(120) == 0
    assert [printed.read_text().count(f"> {x}") for x in ("First", "Second", "Third")] == [1, 1, 1]
