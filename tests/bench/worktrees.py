"""`wind up` and `wind ls` beside git and autowt: python -m tests.bench.worktrees [AUTOWT]

AUTOWT is the program, installed in a virtualenv of its own. It runs only where loopback is the
whole network, so put this in front:

    unshare --net --map-root-user .venv/bin/python tests/support/loopback.py
"""

import random
import socket
import sys
from itertools import count

from tests.bench.measure import medians, report, someone
from tests.support.scripted import Claude

FILES, WORKTREES, ROUNDS = 2000, 20, 15


def fill(person):
    words = random.Random(1)
    for number in range(FILES):
        path = person.repo / f"package{number % 50}/module{number}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_text("".join(f"value{n} = {words.random()}\n" for n in range(60)))
    person.git("add", ".")
    person.commit("Add the modules")
    person.git("clone", "-q", "--bare", ".", person.home / "origin.git")
    person.git("remote", "add", "origin", person.home / "origin.git")
    person.git("fetch", "-q", "origin")
    person.git("remote", "set-head", "origin", "main")


def measure_up(person, autowt):
    names = (f"new-{number}" for number in count())

    def plain_git():
        name = next(names)
        person.git("worktree", "add", "-q", "-b", name, person.home / name)

    def clear():
        for line in person.git("worktree", "list", "--porcelain").split("\n")[1:]:
            if line.startswith("worktree "):
                person.git("worktree", "remove", "--force", line.removeprefix("worktree "))

    actions = {"git": plain_git, "wind": lambda: person.wind("up", next(names), "--no-launch")}
    if autowt:
        switch = ("--terminal", "echo", "-y")
        actions["autowt"] = lambda: person.run(autowt, "switch", next(names), *switch)
    times = medians(actions, ROUNDS, between=clear)
    compare("up", times, "wind", "git", 3)
    compare("up", times, "wind", "autowt", 1)


def measure_ls(person, autowt):
    worktrees = [person.up(f"task-{number}") for number in range(WORKTREES)]
    actions = {"wind": lambda: person.wind("ls")}
    if autowt:
        actions["autowt"] = lambda: person.run(autowt, "ls")
    compare("ls, 20 new worktrees", medians(actions, ROUNDS), "wind", "autowt", 1)

    working = []
    for number, worktree in enumerate(worktrees):
        person.commit("Work", {f"package{number}/module{number}.py": "done = 1\n"}, worktree)
        (worktree / "README.md").write_text("Unsaved\n")
        claude = Claude(person, worktree).turn("Begin").tool("cat log", "a line\n" * 50_000)
        working.append(claude.prompt("Go on")) if number % 4 == 0 else claude.end()
    person.settle()

    def move_main():
        person.commit("Meanwhile")
        person.git("push", "-q", "origin", "main")

    move_main()
    compare("ls, 20 with work and agents", medians(actions, ROUNDS), "wind", "autowt", 1)
    times = medians(actions, ROUNDS, between=move_main)
    compare("ls, the same, main moved each time", times, "wind", "autowt", 1)

    def speak():
        for claude in working:
            claude.respond(f"Step {next(steps)}.")

    steps = count()
    times = medians(actions, ROUNDS, between=speak)
    compare("ls, the same, 5 new messages each time", times, "wind", "autowt", 1)


def compare(what, times, ours, theirs, target):
    if theirs not in times:
        print(f"{what}: {times[ours] * 1000:.0f} ms ({theirs} was not given)")
        return
    detail = f"{times[ours] * 1000:.0f} ms, {times[theirs] * 1000:.0f} ms"
    report(f"{what} / {theirs}", times[ours] / times[theirs], target, detail)


def main():
    autowt = sys.argv[1] if sys.argv[1:] else None
    if autowt and any(name != "lo" for _, name in socket.if_nameindex()):
        sys.exit(__doc__)
    with someone() as person:
        fill(person)
        measure_up(person, autowt)
        measure_ls(person, autowt)


if __name__ == "__main__":
    main()
