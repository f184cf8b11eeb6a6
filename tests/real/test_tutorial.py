"""Runs the commands of docs/tutorial.md with the real Claude Code, and compares their output."""

import doctest
import re
from pathlib import Path

from tests.support.mock_anthropic import MockAPI, reply, tool
from tests.support.person import ROOT, Person
from tests.support.real import equip_with_claude

BUG = "def average_price(prices): return sum(prices) / len(prices)"
FIX = "def average_price(prices):\n    return sum(prices) / len(prices) if prices else 0"
ANSWER = "An empty list caused a ZeroDivisionError. average_price now returns 0 for it."


def steps(page):
    """List each command in the page's `console` blocks, with the output shown under it."""
    blocks = re.findall(r"^```console\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    found = re.split(r"^\$ ", "".join(blocks), flags=re.MULTILINE)[1:]
    return [step.split("\n", 1) for step in found]


def same_shape(shown, printed):
    """Compare outputs apart from ids, numbers and spacing. A `...` stands for any text."""
    masked = [re.sub(r"\b[0-9a-f]{7,}\b|\d+", "#", text) for text in (shown, printed)]
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    return doctest.OutputChecker().check_output(*masked, flags)


def type_command(person, command, folder):
    """Run a command in a shell, and return its output and the folder that it ends in."""
    done = person.run("sh", "-c", f"{{ {command}; }} 2>&1; pwd >&2", cwd=folder)
    person.settle()
    return done.stdout.replace(str(person.home), "/home/you"), Path(done.stderr.strip())


def test_the_tutorial_shows_what_its_commands_print(tmp_path):
    you = Person(tmp_path / "you", "you")
    tutorial = steps((ROOT / "docs/tutorial.md").read_text())
    orders = str(you.home / "worktrees/demo-fix-average/orders.py")
    replies = [
        reply(tool("Read", file_path=orders)),
        reply(tool("Edit", file_path=orders, old_string=BUG, new_string=FIX)),
        reply(ANSWER),
    ]

    with you, MockAPI({"crashes on an empty list": replies}) as api:
        equip_with_claude(you, api)
        you.settings.unlink()  # The page's own flags must be permission enough.
        folder = you.home
        for command, shown in tutorial:
            printed, folder = type_command(you, command, folder)
            assert same_shape(shown, printed), f"$ {command}\n{printed}"

    used = {command.split()[1] for command, _ in tutorial if command.startswith("wind ")}
    assert used >= {"up", "search", "why", "down"}
