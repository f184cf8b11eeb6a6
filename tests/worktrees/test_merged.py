"""What counts as merged, and `wind prune`."""

import os
import pty
import shutil
import subprocess

import pytest

from tests.support.person import BIN
from tests.worktrees.hosting import board, branches


def lines(**changed):
    return "".join(f"{changed.get(f'n{n}', f'line {n}')}\n" for n in range(20))


def is_merged(person, name="x"):
    person.git("fetch", "-q")
    return board(person)[name]["merged"]


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_merged_though_main_changed_the_file_before_and_the_same_lines_after(ada, origin, how):
    origin.push({"code": lines()})
    (ada.repo / ".git/info/attributes").write_text("code merge=own\n")
    ada.git("config", "merge.own.driver", "false")
    worktree = ada.up("x")
    ada.commit("One", {"code": lines(n5="draft")}, worktree)
    ada.commit("Two", {"code": lines(n5="ours"), "new": "1"}, worktree)
    ada.commit("Theirs", {"code": lines(n7="theirs")}, ada.up("y"))
    origin.land("y", "merge")
    ada.wind("down", "y")
    assert not is_merged(ada)

    origin.land("x", how)
    origin.push({"code": lines(n5="rewritten", n7="theirs"), "new": "2"})
    assert is_merged(ada)

    ada.commit("One more", {"later": "1"}, worktree)
    assert not is_merged(ada)
    ada.git("reset", "-q", "--hard", "HEAD~", cwd=worktree)
    ada.wind("down", "x")
    assert branches(ada) == ["main"]


def test_a_difference_in_white_space_is_not_merged_whatever_a_merge_driver_says(ada, origin):
    (ada.repo / ".git/info/attributes").write_text("*.py merge=ours\n")
    ada.git("config", "merge.ours.driver", "true")
    worktree = ada.up("x")
    ada.commit("Code", {"code.py": "if a:\n    b()\n    c()\n"}, worktree)
    origin.push({"code.py": "if a:\n    b()\nc()\n"})

    assert not is_merged(ada)


def test_a_branch_with_no_commit_of_its_own_is_not_merged(ada, origin):
    ada.up("fresh")
    ada.git("branch", "older")
    ada.up("older")
    following, undone = ada.up("following"), ada.up("undone")
    ada.commit("Try", {"a": "1"}, undone)
    origin.push({"b": "1"})
    ada.git("pull", "-q", "--rebase", "origin", "main", cwd=following)
    ada.git("reset", "-q", "--hard", "origin/main", cwd=undone)
    origin.push({"b": "2"})

    assert "Nothing to prune" in ada.wind("prune", "--yes").stderr
    assert [row["merged"] for row in board(ada).values()] == [False] * 4


def test_rebased_and_then_fast_forwarded_into_the_local_main(ada):
    worktree = ada.up("x")
    ada.commit("Work", {"a": "1"}, worktree)
    ada.commit("Meanwhile", {"b": "1"})
    ada.git("rebase", "-q", "main", cwd=worktree)
    ada.git("merge", "-q", "--ff-only", "x")

    assert board(ada)["x"]["merged"]


def test_squashed_and_then_brought_up_to_date(ada, origin):
    worktree = ada.up("x")
    ada.commit("Work", {"a": "1"}, worktree)
    origin.land("x", "squash")
    ada.git("pull", "-q", "--no-rebase", "--no-edit", "origin", "main", cwd=worktree)

    assert is_merged(ada)


def test_merged_into_its_base(ada, origin):
    origin.push({"a": "1"}, to="release")
    ada.commit("Fix", {"b": "1"}, ada.up("x", "--base", "release"))
    origin.land("x", "squash", into="release")

    assert "merged into origin/release" in ada.wind("down", "x").stderr


def test_prune_lists_first_and_takes_only_what_is_merged_and_clean(ada, origin):
    trees = {name: ada.up(name) for name in ("done", "dirty", "open", "gone")}
    for name, worktree in trees.items():
        ada.commit("Work", {name: "1"}, worktree)
    origin.land("done", "squash")
    origin.land("dirty", "merge")
    (trees["dirty"] / "notes.txt").write_text("unsaved")
    shutil.rmtree(trees["gone"])

    listed, unasked = ada.wind("prune", "--dry-run"), ada.wind("prune", check=False)
    assert [line.split()[0] for line in listed.stdout.splitlines()] == ["done", "gone"]
    assert (unasked.returncode, unasked.stdout) == (1, listed.stdout)
    assert len(board(ada)) == 4

    assert "notes.txt" in ada.wind("prune", "--yes").stderr
    assert list(board(ada)) == ["dirty", "open"]
    assert branches(ada) == ["dirty", "gone", "main", "open"]


def test_prune_looks_again_after_the_question(ada, origin):
    worktree = ada.up("x")
    ada.commit("Work", {"a": "1"}, worktree)
    origin.land("x", "fast-forward")
    keyboard, terminal = pty.openpty()
    prune = ada.start(BIN / "wind", "prune", stdin=terminal, stdout=subprocess.PIPE)
    assert prune.stdout.readline().startswith(b"x ")

    (worktree / ".env").write_text("A=1")
    os.write(keyboard, b"y\n")

    assert (prune.wait(120), (worktree / ".env").exists()) == (1, True)
    os.close(keyboard)
    os.close(terminal)
