"""A secret value that could not be saved is gathered again, or its trace is held and named."""

import json
import re
import time
from base64 import b64encode
from contextlib import nullcontext
from urllib.parse import quote

import pytest

from tests.support.scripted import Claude, shapeless


def test_values_are_gathered_again_where_nothing_has_changed(ada):
    worktree, in_file, in_variable = ada.up(), shapeless(), shapeless()
    (worktree / ".env").write_text(f"WIDGET={in_file}\n")
    with ada.without_workers():
        claude = Claude(ada, worktree, env={"DEPLOY_TOKEN": in_variable})
        claude.turn("Go", f"Used {in_file} and {in_variable}")
    claude.turn("More").person.settle()
    (worktree / ".env").unlink()

    text = ada.exported(claude.kill().person.flushed()[0])

    assert ("Used [" in text, in_file in text, in_variable in text) == (True, False, False)


@pytest.mark.parametrize("lost", ["variable", "rotated", "deleted", "failed hooks"])
def test_a_trace_is_held_until_the_person_lets_it_go(ada, lost):
    worktree, secret = ada.up(), shapeless()
    env_file = worktree / "api/.env"
    env_file.parent.mkdir()
    env_file.write_text("PORT=1\n")
    if lost == "variable":
        with ada.without_workers():
            claude = Claude(ada, worktree, env={"DEPLOY_TOKEN": secret}).turn("Go", secret).kill()
    else:
        claude = Claude(ada, worktree)
        ada.settle()
        env_file.write_text(f"WIDGET={secret}\n")
        if lost == "failed hooks":
            claude.hook("Stop", transcript_path=None)
            claude.turn_without_hooks("Go", secret)
        else:
            with ada.without_workers():
                claude.turn("Go", secret)
        env_file.unlink() if lost == "deleted" else env_file.write_text("WIDGET=\n")
        claude.end()

    said = ada.fails("flush")

    assert ("may hold a secret" in said, ada.spooled(), ada.traces()) == (True, [], [])
    assert (
        "Go" in ada.wind(*re.search(r"`wind (preview \S+)`", said)[1].split(), cwd=worktree).stdout
    )
    ada.wind("flush", "--anyway", re.search(r"--anyway (\w+)", said)[1])
    assert len(ada.traces()) == 1


def test_a_value_that_is_there_only_for_an_interrupted_turn_is_saved(ada):
    worktree, secret = ada.up(), shapeless()
    claude = Claude(ada, worktree)
    ada.settle()
    (worktree / "api").mkdir()
    (worktree / "api/.env").write_text(f"WIDGET={secret}\n")
    claude.prompt("Go").tool("./run", f"tried {secret}").person.settle()
    (worktree / "api/.env").unlink()

    text = ada.exported(claude.end().person.flushed()[0])

    assert ("tried [" in text, secret in text) == (True, False)


def test_the_agents_key_goes_though_the_capturing_process_never_had_it(ada):
    worktree, key = ada.up(), "-".join(["my", "proxy", "key"])
    first = Claude(ada, worktree, env={"ANTHROPIC_API_KEY": key}).prompt("Why?")
    first.spill(f"{key}\nnot-a-secret\n").answer("Done.").person.settle()
    first.turn("And now?").person.settle()
    first.kill()
    ada.wind("flush")

    Claude(ada, worktree, resume=first).turn("Again", f"It was {key}").end()
    Claude(ada, worktree, fork=first).turn("Otherwise").end()

    traces = ada.flushed()
    assert (len(traces), ada.holders_of(key)) == (2, [])
    assert any("not-a-secret" in ada.exported(trace) for trace in traces)


def test_a_kill_just_after_the_key_was_asked_for_waits_for_that_key(ada):
    env = {"ANTHROPIC_API_KEY": "-".join(["my", "proxy", "key"])}
    claude = Claude(ada, ada.up(), env=env).prompt("Why?")
    ada.settle()

    claude.tool("printenv ANTHROPIC_API_KEY", env["ANTHROPIC_API_KEY"]).kill()

    assert "ANTHROPIC_API_KEY set" in ada.fails("flush")
    ada.wind("flush", env=env)
    assert (len(ada.traces()), ada.holders_of(env["ANTHROPIC_API_KEY"])) == (1, [])


def test_a_key_that_shows_bare_in_a_killed_turn_waits_for_that_key_in_a_fork_too(ada):
    worktree, key = ada.up(), shapeless()
    claude = Claude(ada, worktree, env={"ANTHROPIC_API_KEY": key}).prompt("Why?")
    ada.settle()
    claude.tool("./check", f"the gateway refused:\n{key}").kill()
    Claude(ada, worktree, fork=claude, env={"ANTHROPIC_API_KEY": "another"}).turn("Again").end()

    for env in ({}, {"ANTHROPIC_API_KEY": "another"}):
        assert ada.fails("flush", env=env).count("ANTHROPIC_API_KEY set") == 2
    assert (ada.traces(), ada.spooled()) == ([], [])
    ada.wind("flush", env={"ANTHROPIC_API_KEY": key})
    Claude(ada, worktree, resume=claude).turn("With no key set").end()

    assert ["With no key set" in ada.exported(trace) for trace in ada.flushed()] == [True, False]
    assert ada.holders_of(key) == []


def test_a_killed_turn_that_does_not_show_the_key_is_not_held(ada):
    claude = Claude(ada, ada.up(), env={"ANTHROPIC_API_KEY": shapeless()}).prompt("Why?")
    ada.settle()

    claude.tool("./check", "all is well").kill()

    assert len(ada.flushed()) == 1


@pytest.mark.parametrize("then", ["rotated", "deleted", "kept"])
def test_a_value_that_is_there_only_for_a_turn_with_no_hooks_stays_home(ada, then):
    worktree, secret = ada.up(), shapeless()
    (worktree / "api").mkdir()
    claude = Claude(ada, worktree).turn("One")
    ada.settle()
    (worktree / "api/.env").write_text(f"WIDGET={secret}\n")
    time.sleep(0.02)  # File times are coarse.
    claude.turn_without_hooks("Two", f"Used {secret}")
    if then == "rotated":
        (worktree / "api/.env").write_text("WIDGET=\n")
    elif then == "deleted":
        (worktree / "api/.env").unlink()
    claude.turn("Three").person.settle()
    (worktree / "api/.env").write_text("WIDGET=later\n")

    claude.end()

    if then == "kept":
        assert (len(ada.flushed()), ada.holders_of(secret, "store")) == (1, [])
        return
    Claude(ada, worktree, fork=claude).turn("Four").end()
    said = ada.fails("flush")
    assert (said.count("may hold a secret"), ada.holders_of(secret, "store")) == (2, [])
    assert "Two" not in ada.exported(*ada.traces())
    ada.wind("flush", "--anyway", re.search(r"--anyway (\w+)", said)[1])
    assert len(ada.traces()) == 2


def test_a_queued_prompt_counts_as_announced(ada):
    worktree = ada.up()
    claude = Claude(ada, worktree).prompt("One")
    claude.hook("UserPromptSubmit", prompt="Two")  # It carries the running turn's id.
    claude.answer("Done.").missed.add("UserPromptSubmit")
    claude.prompt("Two")
    (worktree / "new.py").touch()

    assert len(claude.end().person.flushed()) == 1


@pytest.mark.parametrize("killed_at", ["start", "end"])
def test_an_edit_holds_nothing_if_no_turn_was_near_the_hook_that_lost_its_worker(ada, killed_at):
    worktree = ada.up()
    with ada.without_workers() if killed_at == "start" else nullcontext():
        claude = Claude(ada, worktree)
    (worktree / ".env").write_text(f"WIDGET={shapeless()}\n")
    claude.turn("One").person.settle()
    with ada.without_workers() if killed_at == "end" else nullcontext():
        claude.end()
    (worktree / ".env").write_text(f"WIDGET={shapeless()}\n")

    assert len(ada.flushed()) == 1


def test_a_conversation_held_wholly_on_a_full_disk_is_captured_once_there_is_room(ada, small_disk):
    worktree, secret = ada.up(), shapeless()
    for prompt in ("One", "Two"):
        small_disk.fill()
        claude = Claude(ada, worktree, env={"DEPLOY_TOKEN": secret})
        ada.settle()
        small_disk.fill()
        claude.turn(prompt, secret).end().person.settle()

    small_disk.free()

    assert (len(ada.flushed()), ada.holders_of(secret, "store")) == (2, [])


def test_a_key_that_an_earlier_wind_had_not_placed_is_still_waited_for(ada):
    claude = Claude(ada, ada.up()).prompt("Why?")
    ada.settle()
    [folder] = ada.wind_home.glob(f"sessions/*.{claude.id}")
    saved = {"version": 1, "places": [], "unplaced": ["ANTHROPIC_API_KEY"], "searched": {}}
    (folder / "key-places.json").write_text(json.dumps(saved))

    claude.tool("printenv ANTHROPIC_API_KEY", key := shapeless()).kill()

    assert "ANTHROPIC_API_KEY set" in ada.fails("flush")
    ada.wind("flush", env={"ANTHROPIC_API_KEY": key})
    assert (len(ada.traces()), ada.holders_of(key)) == (1, [])


def test_a_key_that_shows_only_encoded_goes_though_the_capturing_process_never_had_it(ada):
    key = shapeless().replace("-", "+")
    encoded = [quote(key), b64encode(key.encode()).decode()]
    claude = Claude(ada, ada.up(), env={"ANTHROPIC_API_KEY": key}).prompt("Why?")
    claude.tool("./check", "sent {} and {} today".format(*encoded)).answer("Done.").person.settle()

    text = ada.exported(claude.kill().person.flushed()[0])

    assert [part in text for part in ("] today", *encoded)] == [True, False, False]
