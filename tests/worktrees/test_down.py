"""`wind down`: what it refuses, what it secures, and what it leaves alone."""

import re
import shlex
import shutil
import subprocess

import pytest

from tests.support.person import BIN, ROOT, wait_for
from tests.support.scripted import Claude, fake_token, shapeless
from tests.worktrees.hosting import (
    board,
    branches,
    write,
)
from wind.worktrees.down import rebuildable


def test_copies_and_rebuildable_folders_do_not_hold_it_up(ada, worktree):
    write(worktree, {"node_modules/p/index.js": "", "src/__pycache__/a.pyc": ""})
    (ada.repo / ".env").write_text("A=rotated\n")

    done = ada.wind("down", cwd=worktree / "src")

    assert (done.stdout, worktree.exists(), branches(ada)) == ("", False, ["main"])
    kept = (ada.wind_home / "recovered").glob("app/x-*/*/**/*.*")
    assert {path.name: path.read_text() for path in kept} == {".env": "A=1\n", "index.js": ""}


def test_prune_keeps_a_copy_whose_original_is_only_a_link_to_it(ada, worktree):
    ada.commit("Work", {"d": "1"}, worktree)
    ada.git("merge", "-q", "x")
    (ada.repo / ".env").unlink()
    (ada.repo / ".env").symlink_to(worktree / ".env")

    ada.wind("prune", "--yes")

    assert not worktree.exists()
    assert [path.name for path in ada.holders_of("A=1", "recovered")] == [".env"]


@pytest.mark.parametrize("work", ["none", "edit", "commit"])
def test_a_clone_inside_a_rebuildable_folder_counts_once_it_has_work(ada, worktree, work):
    clone = worktree / "node_modules/deep/tool"
    ada.git("clone", "-q", ".", clone)
    write(worktree, {"node_modules/cache/.git": ""})
    if work == "edit":
        (clone / "README.md").write_text("Mine")
    elif work == "commit":
        ada.commit("Mine", cwd=clone)

    done = ada.wind("down", "x", check=False)

    assert (clone.exists(), "node_modules/deep/tool" in done.stderr) == (work != "none",) * 2


def test_it_names_every_reason_whatever_git_is_told_to_show(ada, worktree):
    ada.git("config", "status.showUntrackedFiles", "no")
    ada.git("config", "color.ui", "always")
    ada.git("config", "status.branch", "true")
    ada.commit("Work", {"d": "1"}, worktree)
    ada.git("update-index", "--assume-unchanged", "a", cwd=worktree)
    ada.git("update-index", "--skip-worktree", "b", cwd=worktree)
    write(worktree, dict.fromkeys(["a", "b", "new\x1b[2J", ".env", "dev.db", "build/a.key"], "2"))
    ada.git("init", "-q", worktree / "clones/tool")
    ada.git("init", "-q", worktree / "build")
    claude = Claude(ada, worktree).prompt("Work")

    said = ada.fails("down", "x", "-m", "it's done")

    reasons = ["changes: a, b", r"new\x1b[2J", ".env, build/a.key, dev.db", "clones/tool"]
    reasons += ["build/.git", "1 unpushed commit", f"process {claude.process.pid}"]
    assert [reason for reason in reasons if reason not in said] == []
    assert shlex.split(said.splitlines()[-1]) == [
        "wind",
        "down",
        "--force",
        "x",
        "-m",
        "it's done",
    ]
    assert ((worktree / "a").read_text(), ada.holders_of("it's done")) == ("2", [])


def test_amended_commits_and_a_look_at_an_old_one_are_no_loss(ada, origin):
    worktree = ada.up("x")
    draft = ada.commit("Draft", {"d": "1"}, worktree)
    ada.git("commit", "-q", "--amend", "-m", "Final", cwd=worktree)
    ada.git("checkout", "-q", draft, cwd=worktree)
    ada.git("checkout", "-q", "x", cwd=worktree)
    ada.git("push", "-q", "origin", "x")

    assert "Kept branch x: it is not merged" in ada.wind("down", "x").stderr


def test_files_outside_a_sparse_checkout_are_not_taken_for_deleted(ada, worktree):
    ada.git("sparse-checkout", "set", "--sparse-index", "elsewhere", cwd=worktree)

    ada.wind("down", "x")

    assert not worktree.exists()


def test_a_worktree_whose_repository_was_moved_is_not_taken_for_deleted(ada, worktree):
    ada.repo = ada.repo.rename(ada.home / "moved")

    assert "Nothing to prune" in ada.wind("prune", "--yes").stderr
    ada.run("sh", "-c", ada.fails("down", "x").rpartition("run: ")[2])
    ada.wind("down", "x")
    assert not worktree.exists()


@pytest.mark.parametrize("started", ["by wind", "by hand"])
def test_an_agent_whose_hooks_are_silent_is_still_seen(ada, worktree, started):
    ada.fake_agent(f"touch {ada.home}/started; {'exec' * (started == 'by wind')} cat")
    command = (BIN / "wind", "up", "x") if started == "by wind" else (ada.home / "bin/claude",)
    agent = ada.start(*command, cwd=worktree, stdin=subprocess.PIPE)
    wait_for((ada.home / "started").exists)
    wait_for(lambda: started == "by hand" or board(ada)["x"]["state"] == "running")

    assert "a live agent: claude" in ada.fails("down", "x")

    agent.communicate()
    ada.wind("down", "x")


def test_it_never_removes_what_wind_did_not_make(ada):
    foreign = ada.home / "foreign"
    ada.git("worktree", "add", "-q", "-b", "theirs", foreign)
    ada.wind("connect", cwd=foreign)
    ada.git("branch", "mine")
    ada.commit("Work", {"a": "1"}, ada.up("mine"))
    ada.git("merge", "-q", "mine")

    assert "did not make" in ada.fails("down", "theirs", "--force")
    assert "did not make" in ada.fails("down", "--force")
    assert "did you mean mine?" in ada.fails("down", "mien")
    shutil.rmtree(foreign)
    assert "wind did not make it" in ada.wind("prune", "--yes").stderr
    assert branches(ada) == ["main", "mine", "theirs"]
    assert str(foreign) in ada.git("worktree", "list")


def test_a_branch_is_winds_until_someone_else_makes_it_again(ada, origin):
    for name in ("kept", "remade"):
        ada.commit("Work", {name: "1"}, ada.up(name))
        ada.git("push", "-q", "origin", name)
        ada.wind("down", name)
    ada.git("branch", "-D", "remade")
    ada.git("branch", "remade", "origin/remade")
    for name in ("kept", "remade"):
        ada.up(name)
        origin.land(name, "merge")

    ada.wind("prune", "--yes")

    assert (branches(ada), board(ada)) == (["main", "remade"], {})


def test_not_even_force_takes_a_locked_worktree_or_one_with_another_inside(ada, worktree):
    ada.git("worktree", "lock", worktree)
    assert "git worktree unlock" in ada.fails("down", "x", "--force")

    ada.git("worktree", "unlock", worktree)
    ada.git("worktree", "add", "-q", worktree / "node_modules/inner")
    assert "another worktree inside" in ada.fails("down", "x", "--force")


def test_a_killed_conversation_and_the_note_arrive_scrubbed(ada, worktree):
    secret, token = shapeless(), fake_token()
    (ada.repo / ".env").write_text(f"WIDGET={secret}\n")
    claude = Claude(ada, ada.up("y")).turn("Fix it")
    ada.settle()  # Or the start's own worker would find it dead.
    claude.kill()

    ada.wind("down", "y", "-m", f"Fixed; $(id) {secret} {token}")

    [trace] = ada.json("traces")
    assert "Fixed; $(id) [REDACTED" in ada.wind("show", trace["id"]).stdout
    assert ada.holders_of(secret, "store") == ada.holders_of(token) == []


def test_with_the_server_down_the_note_waits_in_the_spool(ada, server):
    server.sign_in(ada)
    Claude(ada, ada.up("x", "--stream", server.url)).turn("Fix it").end()
    ada.settle()
    server.kill()

    assert "kept in the spool" in ada.wind("down", "x", "-m", "Ship on Monday").stderr

    server.start()
    [trace] = ada.flushed()
    assert "Ship on Monday" in ada.wind("show", trace["id"]).stdout


def test_a_conversation_that_cannot_be_captured_holds_it_up(ada, worktree):
    claude = Claude(ada, worktree).turn("Fix it")
    ada.settle()
    claude.kill()
    ada.configure("[scrub]\npatterns = ['(']")

    assert "could not be captured" in ada.fails("down", "x")


def test_a_note_needs_a_session(ada, worktree):
    ada.wind("disconnect", cwd=worktree)

    assert "not connected" in ada.fails("down", "x", "-m", "Done")
    assert worktree.exists()


def test_the_guide_names_the_folders_of_tools():
    guide = (ROOT / "docs/worktrees.md").read_text()
    named = set(re.findall(r"`\*?([^`]+)`", guide))

    assert named >= rebuildable.TOOL_FOLDERS | rebuildable.OUTPUT_FOLDERS
