"""A branch that changed after it was squashed or rebased into main is no longer merged."""

import random

import pytest

from wind.worktrees import merged
from wind.worktrees.repository import Repository


class History:
    """A branch `x` and main, each of which edits its own lines of one file."""

    def __init__(self, person):
        self.person, self.git = person, person.git
        person.commit("Code", {"code": "".join(f"line {n}\n" for n in range(60))})
        self.git("checkout", "-qb", "x")

    def edit(self, *, amend=False, **lines):
        path = self.person.repo / "code"
        text = path.read_text().splitlines()
        for name, line in lines.items():
            text[int(name[1:])] = line or f"line {name[1:]}"
        path.write_text("\n".join([*text, ""]))
        self.git("commit", "-qam", str(lines), *["--amend"] * amend)

    def on_main(self, **lines):
        self.git("checkout", "-q", "main")
        self.edit(**lines)
        self.git("checkout", "-q", "x")

    def land(self, how="squash"):
        self.git("checkout", "-q", "main")
        if how == "squash":
            self.git("merge", "-q", "--squash", "x")
            self.git("commit", "-qm", "Squash")
        else:
            self.git("cherry-pick", "-x", "main..x")
        self.git("checkout", "-q", "x")

    @property
    def is_merged(self):
        repository = Repository(self.person.repo / ".git")
        return bool(merged.standing(repository, repository.refs["refs/heads/x"], "x").merged_into)


@pytest.fixture
def history(ada):
    return History(ada)


@pytest.mark.parametrize("amend", [False, True])
def test_a_file_that_was_taken_out_again(ada, history, amend):
    ada.commit("Work", {"feature": "1", "dump.sql": "1"})
    history.land()
    ada.git("rm", "-q", "dump.sql")
    ada.git("commit", "-qm", "Work", *["--amend"] * amend)
    assert not history.is_merged

    ada.git("checkout", "-q", "main")
    ada.git("rm", "-q", "dump.sql")
    ada.commit("There too")
    assert history.is_merged


def test_the_last_commit_of_a_rebase_that_was_reverted(ada, history):
    ada.commit("One", {"a": "1"})
    ada.commit("Two", {"b": "1"})
    history.land("rebase")
    ada.git("revert", "--no-edit", "HEAD")

    assert not history.is_merged


def test_an_undoing_long_after_main_has_edited_part_of_it(ada, history):
    history.on_main(n40="theirs")
    history.edit(n5="ours", n15="debug", n25="debug")
    history.land()
    history.on_main(n15="still debug")
    history.edit(n15=None, n25=None)
    ada.git("commit", "-q", "--amend", "--no-edit", "--date=2099-01-01T00:00:00")

    assert not history.is_merged


def test_a_branch_that_took_main_in_on_its_way(ada, history):
    history.edit(n5="ours", n15="debug")
    history.on_main(n40="theirs")
    ada.git("merge", "-q", "--no-edit", "main")
    history.edit(n25="more")
    history.on_main(n40="theirs again")
    history.land()
    assert history.is_merged

    history.edit(n15=None)
    assert not history.is_merged


@pytest.mark.parametrize("seed", range(4))
def test_merged_until_a_line_is_undone_whatever_came_before(history, seed):
    choose, ours = random.Random(seed), {"n0": "stays", "n5": "first"}
    history.edit(**ours)
    for step in range(4):
        line = choose.choice(["n10", "n15"])
        ours[line] = None if ours.get(line) and choose.random() < 0.5 else f"step {step}"
        history.edit(**{line: ours[line]}, n0=f"stays {step}", amend=choose.random() < 0.3)
        if choose.random() < 0.5:
            history.on_main(n40=f"theirs {step}")
    history.land(choose.choice(["squash", "rebase"]))
    history.on_main(n50="later")
    assert history.is_merged

    undone = choose.choice([line for line in ours if ours[line] and line != "n0"])
    history.edit(**{undone: None}, amend=choose.random() < 0.5)
    assert not history.is_merged
