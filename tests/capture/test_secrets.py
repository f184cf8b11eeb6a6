import json
import shutil

import pytest

from tests.support.scripted import Claude, fake_token, shapeless
from tests.support.server import Front


def test_a_secret_reaches_no_spool_request_store_or_log(ada, server):
    secret = shapeless()
    setting = f"DB_PASSWORD={secret}"
    with Front(server) as front:
        worktree = server.sign_in(ada, url=front.url).up("fix-login", "--stream", front.url)
        ada.commit(f"Set {setting}", cwd=worktree)
        front.answer = lambda method, path: (503, b"")
        claude = Claude(ada, worktree).prompt(f"Use {setting}").tool("env", setting)
        claude.subagent("Look", f"It is {setting}").spill(f"a\n{setting}\n")
        claude.answer(f"I logged in with {secret}.").end()
        assert (len(ada.spooled()), ada.holders_of(secret)) == (1, [])

        front.answer = lambda method, path: None
        [trace] = ada.flushed()
        files = ada.export(trace)

    assert ada.holders_of(secret) == server.host.holders_of(secret) == []
    assert sum(trace["metadata"]["provenance"]["redactions"].values()) == 1
    assert trace["metadata"]["git_log"][0]["subject"].startswith("Set DB_PASSWORD=[REDACTED:")
    lines = files[claude.path.name].splitlines()
    assert len([json.loads(line) for line in lines]) == len(claude.records())


def test_a_dot_env_value_stays_out_after_a_kill_with_the_worktree_deleted(ada):
    worktree, secret = ada.up(), shapeless()
    (worktree / ".env").write_text(f"PORT=8080\nWIDGET={secret}\n")
    Claude(ada, worktree).prompt("Try it").tool("./login", f"tried {secret} on 8080").kill()

    shutil.rmtree(worktree)

    [trace] = ada.flushed()
    assert "tried [REDACTED:env-widget] on 8080" in ada.exported(trace)
    named = [{"kind": "known-value", "name": "WIDGET", "count": 1}]
    assert trace["metadata"]["provenance"]["findings"] == named
    assert secret not in ada.exported(trace)


def test_a_running_trace_counts_each_value_of_a_name_once(ada):
    claude, first = Claude(ada, ada.up()), fake_token()

    for token in (first, first, fake_token()):
        claude.turn("Show it", f"GH_TOKEN={token}").person.settle()

    [trace] = ada.traces()
    named = [{"kind": "github-token", "name": "GH_TOKEN", "count": 2}]
    assert trace["metadata"]["provenance"]["findings"] == named


def test_a_rotated_value_stays_out_after_a_resume_and_a_fork(ada):
    worktree, old, unused = ada.up(), shapeless(), shapeless()
    (worktree / ".env").write_text(f"WIDGET={old}\nSPARE_PASSWORD={unused}\n")
    first = Claude(ada, worktree).turn("Try it", f"I tried {old}").end()
    assert ada.holders_of(unused) == []

    (worktree / ".env").write_text(f"WIDGET={shapeless()}\n")
    Claude(ada, worktree, resume=first).turn("Again").end()
    Claude(ada, worktree, fork=first).turn("Differently").end()

    traces = ada.flushed()
    assert ["I tried [REDACTED:" in ada.exported(trace) for trace in traces] == [True, True]
    assert [x["metadata"]["provenance"]["findings"][0]["name"] for x in traces] == ["WIDGET"] * 2
    assert ada.holders_of(old, "store") == []
    first.path.unlink()
    [fork] = first.path.parent.glob("*.jsonl")
    fork.unlink()
    ada.wind("flush")
    assert ada.holders_of(old) == []


def test_values_met_only_in_the_middle_stay_out(ada):
    worktree, in_file, in_variable = ada.up(), shapeless(), shapeless()
    claude = Claude(ada, worktree, env={"DEPLOY_TOKEN": in_variable}).prompt("Set it up")
    (worktree / "api").mkdir()
    (worktree / "api/.env.production").write_text(f"WIDGET={in_file}\n")
    claude.answer(f"Using {in_file} and {in_variable}")
    ada.settle()
    shutil.rmtree(worktree / "api")
    claude.kill()

    text = ada.exported(ada.flushed()[0])

    assert (in_file in text, in_variable in text) == (False, False)


def test_the_agents_key_and_winds_token_are_cut_and_never_written_down(ada, server):
    worktree, key = server.sign_in(ada).up("fix-login", "--stream", "local"), shapeless()
    (worktree / ".env").write_text(f"ANTHROPIC_API_KEY={key}\nALSO_SECRET={key}\n")
    env = {"ANTHROPIC_API_KEY": key, "OTHER_TOKEN": key}
    claude = Claude(ada, worktree, env=env).turn("Hello", f"I see {key} and {ada.token}")
    assert ada.holders_of(key) == []

    claude.end()

    assert ada.holders_of(key) == []
    assert ada.holders_of(ada.token) == [ada.wind_home / "credentials.toml"]
    assert len(ada.traces()) == 1


@pytest.mark.parametrize("broken", ["[scrub\n", "[scrub]\npatterns = ['(']\n"])
@pytest.mark.parametrize("where", ["config.toml", ".wind.toml"])
def test_when_scrubbing_fails_nothing_ships_and_nothing_is_lost(ada, where, broken):
    worktree = ada.up()
    path = (worktree if where == ".wind.toml" else ada.wind_home) / where
    claude = Claude(ada, worktree).prompt("Hello")
    path.write_text(broken)

    claude.answer("Done.").end()

    assert where in ada.fails("flush")
    assert where in ada.wind("connect", cwd=worktree, check=False).stderr
    assert (ada.spooled(), ada.traces()) == ([], [])
    assert "not been delivered" in Claude(ada, worktree).greeting
    path.write_text("")
    assert len(ada.flushed()) == 1


def test_after_a_disconnect_no_value_is_kept_and_the_agent_cannot_search(ada):
    worktree, secret = ada.up(), shapeless()
    (worktree / ".env").write_text(f"WIDGET={secret}\n")
    claude = Claude(ada, worktree).turn("Hello")
    ada.settle()

    ada.wind("disconnect", cwd=worktree)

    assert ada.holders_of(secret) == []
    assert "disconnected" in claude.shell("search", "x", check=False).stderr


def test_patterns_come_from_both_files_and_exemptions_only_from_the_persons(ada):
    worktree, demo = ada.up(), fake_token()
    ada.configure(f"[scrub]\npatterns = ['badge (\\d{{6}})']\nallow = ['{demo}']\n")
    (worktree / ".wind.toml").write_text("[scrub]\npatterns = ['acme-[0-9]+']\n")
    claude = Claude(ada, worktree).turn(f"badge 314159, acme-2718, {demo}")
    ada.settle()
    shutil.rmtree(worktree)

    text = ada.exported(claude.kill().person.flushed()[0])

    assert [part in text for part in ("badge [", "314159", "acme-2718", demo)] == [1, 0, 0, 1]
    real = fake_token()
    (ada.repo / ".wind.toml").write_text(f"[scrub]\nallow = ['{real}']\n")
    assert real not in ada.wind("scrub", input=real).stdout
    assert "is ignored" in ada.wind("connect").stderr


def test_preview_shows_a_running_conversation_scrubbed_and_keeps_nothing(ada):
    worktree, token = ada.up(), fake_token()
    assert "no conversation" in ada.fails("preview", cwd=worktree)
    Claude(ada, worktree).prompt(f"Push with {token}").respond("Pushed.")

    shown, found = ada.wind("preview", cwd=worktree).stdout, ada.json("preview", cwd=worktree)

    assert ("Pushed." in shown, "1 secret removed" in shown, token in shown) == (True, True, False)
    assert [place["context"][:20] for place in found["removed"]] == ["Push with [REDACTED:"]
    assert (ada.flushed(), ada.spooled()) == ([], [])


def test_scrub_is_a_filter_that_knows_the_checkouts_values(ada):
    secret, token = shapeless(), fake_token()
    (ada.repo / ".env").write_text(f"WIDGET={secret}\n")

    out = ada.wind(
        "scrub", input=f"a {secret}\r\nb {token}\n".encode() + b"\xff", text=False
    ).stdout

    assert (secret.encode() in out, token.encode() in out) == (False, False)
    assert out.startswith(b"a [REDACTED:") and b"]\r\nb [" in out and out.endswith(b"]\n\xff")
