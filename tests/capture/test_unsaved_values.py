"""A secret value that could not be saved is gathered again, or its trace is held and named."""

import re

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
