"""Copied files, the setup command, the port and the location."""

import json
import os
import pty
import shutil
import socket
import subprocess

import pytest

from tests.support.person import BIN, wait_for
from tests.worktrees.hosting import board, branches, write

SETUP = 'echo "$WIND_PORT" >> "$HOME/ran"'


def with_setup(command):
    return {".wind.toml": f"[setup]\ncommand = {json.dumps(command)}\n"}


def runs(person):
    path = person.home / "ran"
    return path.read_text().split() if path.exists() else []


def answering(person, answer, *arguments):
    keyboard, terminal = pty.openpty()
    with open(keyboard, "w") as keys, open(terminal) as stdin:
        print(answer, file=keys, flush=True)
        options = {"stdin": stdin, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        process = person.start(BIN / "wind", "up", *arguments, "--no-launch", **options)
        return process.communicate(timeout=60)[1].decode()


def test_included_files_are_copied_with_their_mode_and_nothing_else_is(ada):
    ada.commit("Ignore", {".gitignore": ".env\n*.db\ncerts/\nnode_modules\n"})
    (ada.repo / ".worktreeinclude").write_bytes(b"\xef\xbb\xbf.env\r\n# why\r\ncerts/\r\ndraft\r\n")
    write(ada.repo, {".env": "A=1", "certs/a b.pem": "pem", "dev.db": "rows", "draft": "new"})
    write(ada.repo, {"node_modules/package/.env": "theirs"})
    (ada.repo / ".env").chmod(0o600)
    (ada.repo / "certs/shared").symlink_to("../../bin")

    worktree = ada.up()

    assert (worktree / ".env").stat().st_mode & 0o777 == 0o600
    assert (worktree / "certs/a b.pem").read_text() == "pem"
    assert (worktree / "certs/shared").resolve() == ada.home / "bin"
    assert not {"dev.db", "node_modules"} & set(os.listdir(worktree))
    assert ada.git("status", "--porcelain", cwd=worktree) == ""
    (worktree / ".env").write_text("A=2")
    assert (ada.up() / ".env").read_text() == "A=2"


def test_a_secret_is_not_copied_to_a_branch_that_would_commit_it(ada):
    ada.commit("Forget the rule", {".gitignore": ""})
    ada.git("tag", "careless")
    ada.commit("Ignore", {".gitignore": ".env\n", ".worktreeinclude": ".env\n"})
    (ada.repo / ".env").write_text("A=1")

    done = ada.wind("up", "x", "--base", "careless", "--no-launch")

    assert "does not ignore it: .env" in done.stderr
    assert not (ada.home / "worktrees/app-x/.env").exists()


def test_setup_runs_only_once_its_exact_text_is_approved(ada):
    ada.commit("Setup", with_setup(SETUP))
    assert "--approve-setup" in ada.wind("up", "a", "--no-launch").stderr
    assert SETUP in answering(ada, "n", "a")
    assert "not the one" in ada.fails("up", "a", "--no-launch", "--approve-setup", "true")
    assert runs(ada) == []

    answering(ada, "y", "a", "--setup")
    ada.up("a")
    ada.up("b")
    ada.up("c", "--no-setup")
    ada.commit("Change it", with_setup(SETUP + " # and more"))
    ada.up("d")

    rows = board(ada)
    assert runs(ada) == [str(rows["a"]["port"]), str(rows["b"]["port"])]


def test_the_question_shows_what_a_terminal_would_hide(ada):
    ada.commit("Setup", with_setup("touch hidden\r\x1b[8mnpm ci"))

    assert r"touch hidden\r\x1b[8mnpm ci" in answering(ada, "n", "x")


def test_setup_keeps_off_stdout_and_its_failure_rolls_back(ada, origin):
    failing = "echo noise; touch made; false\necho unreached"
    origin.push(with_setup(failing), to="theirs")
    settings = (ada.repo / ".git/config").read_text()

    said = ada.fails("up", "theirs", "--no-launch", "--approve-setup", failing)

    assert ("noise" in said, "unreached" in said, "--no-setup" in said) == (True, False, True)
    assert (branches(ada), board(ada), (ada.home / "worktrees").exists()) == (["main"], {}, False)
    assert (ada.repo / ".git/config").read_text() == settings


def test_a_termination_during_setup_rolls_back(ada):
    slow = 'touch "$HOME/busy"; exec sleep 60'
    ada.commit("Setup", with_setup(slow))
    up = ada.start(BIN / "wind", "up", "x", "--no-launch", "--approve-setup", slow)
    wait_for((ada.home / "busy").exists)

    up.terminate()

    assert (up.wait(120), branches(ada), board(ada)) == (143, ["main"], {})


def test_a_pull_request_gets_no_secret_setup_or_hook_until_it_is_trusted(ada, origin):
    origin.push({**with_setup(SETUP), ".worktreeinclude": ".env\n"})
    ada.git("pull", "-q", "origin", "main")
    (ada.repo / ".env").write_text("A=1")
    origin.push({"a": "1"}, to="refs/pull/3/head")
    mine = ada.up("mine", "--approve-setup", SETUP)
    hook = ada.repo / ".git/hooks/post-checkout"
    hook.write_text('#!/bin/sh\n[ ! -e a ] || echo hook >> "$HOME/ran"\n')  # Only in the request.
    hook.chmod(0o755)
    hook.with_name("post-index-change").symlink_to(hook)
    ada.git("config", "core.fsmonitor", hook)

    worktree = ada.up("review", "--pr", "3")
    shutil.rmtree(worktree)
    ada.up("review")
    ada.wind("ls")
    ada.wind("down", "review")
    ada.up("review")  # The branch alone is still a stranger's.
    on_top = ada.up("on-top", "--base", ada.git("rev-parse", "review"))
    assert (len(runs(ada)), list(on_top.parent.glob("*/.env"))) == (1, [mine / ".env"])

    ada.git("config", "--unset", "core.fsmonitor")
    ada.up("review", "--trust")
    assert (len(runs(ada)), (worktree / ".env").exists()) == (2, True)


def test_a_taken_port_is_passed_over_and_the_one_given_is_kept(ada):
    ada.fake_agent('echo "$WIND_PORT"')
    preferred = int(ada.wind("up", "x").stdout)
    ada.wind("down", "x")

    with socket.create_server(("127.0.0.1", preferred)):
        given = int(ada.wind("up", "x").stdout)
    with socket.create_server(("127.0.0.1", given)):
        assert int(ada.wind("up", "x").stdout) == given != preferred


def test_the_agent_can_run_wind(ada):
    ada.fake_agent("wind --version")

    done = ada.wind("up", "x", env={"PATH": os.pathsep.join([str(ada.home / "bin"), "/bin"])})

    assert done.stdout == ada.wind("--version").stdout


@pytest.mark.parametrize(
    ("template", "expected"),
    [(".trees [x]/{name}", "app/.trees [x]/a-{repo}"), ("~/t/{repo}/{name}", "t/app/a-{repo}")],
)
def test_the_location_is_configurable(ada, template, expected):
    ada.configure(f'[worktrees]\nlocation = "{template}"')

    assert ada.up("a/{repo}") == ada.home / expected
    assert ada.git("status", "--porcelain") == ""


@pytest.mark.parametrize("template", ["../trees", "../{branch}/{name}"])
def test_a_bad_location_is_named(ada, template):
    ada.configure(f'[worktrees]\nlocation = "{template}"')

    assert "worktrees.location" in ada.fails("up", "x", "--no-launch")
    assert branches(ada) == ["main"]
