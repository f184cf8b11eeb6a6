"""Each turn is captured as it ends."""

import json
import subprocess

import pytest

from tests.capture.live.turns import segments, stand_in, turn, turns
from tests.support.person import wait_for
from tests.support.scripted import PER_RESPONSE, Claude, fake_token
from wind.agents import registry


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
    ada.wind("connect", "--no-live", cwd=worktree)
    turn(claude, "Three")
    ada.git("worktree", "remove", "--force", worktree)
    assert turns(*ada.flushed("--stream", front.url)) == 2


def test_turns_wait_for_a_server_that_is_down_and_then_go_together(ada, up, front):
    worktree = up("--live")
    claude = turn(Claude(ada, worktree), "One")
    front.answer = lambda method, path: (503, b"")
    turn(turn(claude, "Two"), "Three")
    assert "kept in the spool" in ada.fails("flush")

    front.answer, front.requests[:] = lambda method, path: None, []

    assert (turns(*ada.flushed(cwd=worktree)), segments(front)) == (3, [True])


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


@pytest.mark.parametrize("ending", ["end", "kill"])
def test_follow_prints_each_turn_once_and_ends_with_the_conversation(ada, ending):
    worktree, printed = ada.up(), ada.home / "printed"
    claude = Claude(ada, worktree)
    with printed.open("w") as out:
        follower = ada.start_wind(
            "show", "--follow", cwd=worktree, stdout=out, stderr=subprocess.PIPE
        )
    for words in ("First", "Second"):
        claude.turn(words, f"{words} answer")
        wait_for(lambda words=words: f"{words} answer" in printed.read_text())

    getattr(claude.turn("Third"), ending)()

    assert follower.wait(120) == 0
    assert [printed.read_text().count(f"> {x}") for x in ("First", "Second", "Third")] == [1, 1, 1]


def test_one_process_ending_sends_nothing_of_another_that_goes_on(ada, up, server):
    worktree = up()
    first = turn(Claude(ada, worktree), "One")
    second = Claude(ada, worktree, resume=first).prompt("RUNNING").subagent("Look", "RUNNING")
    second.spill("RUNNING").answer("Done.").person.settle()

    [trace] = first.end().person.flushed(cwd=worktree)

    assert (turns(trace), server.place.holders_of("RUNNING")) == (1, [])


@pytest.mark.parametrize("when", ["in a turn", "after a turn"])
def test_a_prompt_that_is_off_stays_out_while_it_is_only_queued(ada, when):
    worktree = ada.up()
    claude = turn(Claude(ada, worktree), "One").prompt("Two")
    off = Claude(ada, worktree, resume=claude, env={"WIND_TRACE": "off"})
    with ada.without_workers():
        steps = [lambda: off.write({"type": "queue-operation", "content": "OFF RECORD"})]
        steps.append(lambda: claude.answer("Done."))
        for step in steps if when == "in a turn" else steps[::-1]:
            step()

    assert (turns(*ada.flushed()), ada.holders_of("OFF RECORD")) == (2, [])
