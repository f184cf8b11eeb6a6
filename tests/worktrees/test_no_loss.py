"""A seeded state machine: whatever is done in whatever order, no change is lost.

Each change is a file with contents of its own. After every removal, each must still be in a
worktree, under a ref, or among the recovered files.
"""

import random
from collections import Counter

import pytest

from tests.worktrees.hosting import board

NAMES = ("a", "b/c", "d")
STEPS = 45


class Machine:
    def __init__(self, person, origin, seed):
        self.person, self.origin, self.random = person, origin, random.Random(seed)
        self.open, self.changes, self.seen = {}, set(), Counter()

    def step(self):
        name = self.random.choice(NAMES)
        if name not in self.open:
            self.open[name] = self.person.up(name)
        moves = {self.edit: 4, self.commit: 4, self.land: 4, self.push: 1, self.move_main: 1}
        moves |= {self.detach: 1, self.down: 3, self.force: 1, self.prune: 2}
        self.random.choices(list(moves), list(moves.values()))[0](name)

    def git(self, name, *arguments):
        return self.person.git(*arguments, cwd=self.open[name])

    def write(self, name, suffix):
        change = f"change-{len(self.changes)}."
        self.changes.add(change)
        (self.open[name] / f"{change}{suffix}").write_text(change)

    def edit(self, name):
        kind = self.random.choice(["untracked", "untracked", "staged", "ignored"])
        self.write(name, "db" if kind == "ignored" else "txt")
        if kind == "staged":
            self.git(name, "add", "-A")

    def commit(self, name):
        self.write(name, "txt")
        self.git(name, "add", "-A")
        self.git(name, "commit", "-qm", f"Change {len(self.changes)}")

    def detach(self, name):
        attached = self.git(name, "branch", "--show-current")
        self.git(name, "checkout", "-q", "--detach" if attached else name)

    def push(self, name):
        self.git(name, "push", "-qf", "origin", name)

    def move_main(self, name):
        self.origin.push({"main.txt": str(self.random.random())})

    def land(self, name):
        self.commit(name)
        if self.git(name, "branch", "--show-current"):
            self.origin.land(name, self.random.choice(["merge", "squash", "rebase"]))

    def down(self, name):
        done = self.person.wind("down", name, check=False)
        assert bool(done.returncode) == self.open[name].exists() == ("not removed" in done.stderr)
        self.check("down")

    def force(self, name):
        self.person.wind("down", name, "--force")
        self.check("force")

    def prune(self, name):
        self.person.wind("prune", "--yes")
        self.check("prune")

    def check(self, command):
        left = {name: path for name, path in self.open.items() if path.exists()}
        self.seen["removed" if len(left) < len(self.open) and command != "force" else "other"] += 1
        self.open = left
        heads = [self.git(name, "rev-parse", "HEAD") for name in left]
        reflogs = [self.git(name, "log", "-g", "--format=%H", "HEAD").split() for name in left]
        tips = ("--glob=refs/*", *heads, *(commit for reflog in reflogs for commit in reflog))
        held = self.person.git("log", "-p", "--format=", *tips) + self.origin.git("log", "-p")
        for folder in [*left.values(), self.person.wind_home / "recovered"]:
            held += "".join(path.read_text() for path in folder.rglob("change-*"))
        assert {change for change in self.changes if change not in held} == set()


@pytest.mark.parametrize("seed", [1, 2])
def test_no_change_is_ever_lost(ada, origin, seed):
    origin.push({".gitignore": "*.db\n"})
    machine = Machine(ada, origin, seed)

    for _ in range(STEPS):
        machine.step()
    for name in list(machine.open):
        machine.force(name)

    assert board(ada) == {}
    assert machine.seen["removed"], "this seed never removed a worktree unforced"
