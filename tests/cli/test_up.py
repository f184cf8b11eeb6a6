import signal
import subprocess
from pathlib import Path

import pytest

from tests.support.person import BIN, wait_for
from tests.support.scripted import Claude
from wind.capture import flush, workers


def nothing_was_made(ada):
    worktrees = ada.git("worktree", "list").splitlines()
    branches = ada.git("branch", "--format=%(refname:short)").split()
    return (len(worktrees), branches, (ada.home / "worktrees").exists()) == (1, ["main"], False)


def test_up_makes_a_connected_worktree_and_says_what_that_means(ada):
    done = ada.wind("up", "fix-login", "--no-launch")

    worktree = ada.home / "worktrees/app-fix-login"
    assert done.stdout == f"{worktree}\n"
    assert ada.git("branch", "--show-current", cwd=worktree) == "fix-login"
    assert all(word in done.stderr for word in ("captures", "local store", "Only you"))
    assert "hook claude" in ada.settings.read_text()


def test_up_again_reopens_from_anywhere_even_on_another_branch(ada):
    worktree = ada.up()
    session = ada.session(worktree)
    ada.git("switch", "-qc", "detour", cwd=worktree)

    again = ada.wind("up", "fix-login", "--no-launch", cwd=ada.up("other"))

    assert (Path(again.stdout.strip()), ada.session(worktree)) == (worktree, session)


def test_up_runs_the_agent_there_and_exits_with_its_status(ada):
    ada.fake_agent('pwd; printf "%s\\n" "$@"; exit 7')

    done = ada.wind("up", "fix-login", "--", "-p", "two words; $HOME", check=False)

    worktree = ada.home / "worktrees/app-fix-login"
    assert (done.returncode, done.stdout) == (7, f"{worktree}\n-p\ntwo words; $HOME\n")


def test_the_local_store_is_waited_for_longer_than_a_server(ada, monkeypatch):
    worktree = ada.up()
    claude = Claude(ada, worktree).turn("Hello")
    ada.settle()
    with ada.without_workers():
        claude.end()
    monkeypatch.setenv("WIND_HOME", str(ada.wind_home))
    monkeypatch.setattr(flush, "EXIT_TIMEOUT_SECONDS", 0)
    monkeypatch.setattr(flush, "LOCAL_DELIVERY_SECONDS", 120)
    monkeypatch.setattr(workers, "start", lambda: ada.start_wind("worker"))

    [trace], _ = flush.after_agent(ada.session(worktree), claude.process.pid, 0)

    assert (trace.state, len(ada.traces())) == ("delivered", 1)


def test_up_passes_a_termination_on_to_the_agent(ada):
    ada.fake_agent(f"touch {ada.home}/started; exec sleep 60")
    up = ada.start(BIN / "wind", "up", "fix-login", stderr=subprocess.DEVNULL)
    wait_for((ada.home / "started").exists)

    up.terminate()

    assert up.wait(30) == 128 + signal.SIGTERM


def test_names_that_share_a_folder_name_get_worktrees_of_their_own(ada):
    assert len({ada.up("fix/login"), ada.up("fix-login"), ada.up("修复")}) == 3


def test_base_chooses_where_the_branch_starts(ada):
    first = ada.git("rev-parse", "HEAD")
    ada.commit("Second")

    assert ada.git("rev-parse", "HEAD", cwd=ada.up("old", "--base", first)) == first
    assert "names no commit" in ada.fails("up", "new", "--no-launch", "--base", "nowhere")


def test_with_no_agent_up_says_how_to_get_one(ada):
    said = ada.fails("up", "fix-login", env={"PATH": str(ada.home / "bin")})

    assert "npm install" in said
    assert nothing_was_made(ada)


@pytest.mark.parametrize("name", ["two words", "a..b", "", "HEAD", "@{-1}", "a\x1b[2J", "x" * 300])
def test_a_bad_name_is_refused(ada, name):
    said = ada.fails("up", name, "--no-launch")

    assert ("branch's name" in said, "\x1b" in said) == (True, False)
    assert nothing_was_made(ada)


def test_a_branch_that_is_checked_out_elsewhere_is_named(ada):
    assert str(ada.repo) in ada.fails("up", "main", "--no-launch")


def test_outside_a_repository_and_with_no_commits(ada):
    empty = ada.home / "empty"
    empty.mkdir()
    assert "not inside a git repository" in ada.fails("up", "x", "--no-launch", cwd=empty)
    assert "not inside a git repository" in ada.fails("connect", cwd=empty)

    ada.git("init", "-q", cwd=empty)

    assert "no commits" in ada.fails("up", "x", "--no-launch", cwd=empty)


def test_without_git(ada):
    assert "git is not installed" in ada.fails("up", "x", "--no-launch", env={"PATH": "/none"})


def test_a_checkout_that_fails_is_rolled_back(ada):
    ada.commit("Filter", {".gitattributes": "*.md filter=vault\n"})
    ada.git("config", "filter.vault.smudge", "false")
    ada.git("config", "filter.vault.required", "true")

    assert "vault" in ada.fails("up", "fix-login", "--no-launch")
    assert nothing_was_made(ada)


def test_an_inherited_git_dir_does_not_mislead(ada, people):
    bob = people("bob")

    ada.wind("up", "fix-login", "--no-launch", env={"GIT_DIR": str(bob.repo / ".git")})

    assert ("fix-login" in ada.git("branch"), nothing_was_made(bob)) == (True, True)


def test_with_no_agent_to_run_none_is_hooked_beside_the_chosen_one(ada):
    ada.wind("setup", "--agent", "codex")

    ada.up()

    assert not ada.settings.exists()
